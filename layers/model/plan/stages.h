// A graph's nodes, in the form in which passes/ merges them.

#ifndef LAYERS_MODEL_PLAN_STAGES_H_
#define LAYERS_MODEL_PLAN_STAGES_H_

#include <memory>
#include <optional>
#include <variant>
#include <vector>

#include "layers/model/graph/graph.h"

namespace sparse_matmul::internal {

// In place of the number of a value, node or stage.
inline constexpr int kNone = -1;

// Windows of a stage's input that are evenly spaced.
struct WindowRun {
  int start = 0;
  int stride = 0;
  int count = 0;
};

// A node, and any neighbours that it has absorbed:
//
// - A Linear absorbs the Unary that follows it.
// - A Select absorbs the Linear before it, and computes only the rows that it
//   picks. Its first input is then that Linear's.
// - A cell absorbs an addition to its x terms, and takes the addend as a fourth
//   input.
// - A fused cell absorbs the Linear of its h terms, and that of its x terms if
//   it is thin. It takes their inputs in place of the terms.
struct Stage {
  int node = kNone;
  const Operation* operation = nullptr;
  std::vector<int> inputs;
  std::vector<int> outputs;

  // Its own, the one that it selects from, or the one for its h terms.
  const Linear* linear = nullptr;
  const Linear* thin = nullptr;
  std::optional<Unary> activation;
  // For a Linear, the cell that alone reads it, as its x or h terms.
  int cell = kNone;
  // A Linear that runs on the GPU. Nothing absorbs it, and it has no `cell`.
  bool offloaded = false;

  // If a Linear or Depthwise has these, the Gather before it is `rewritten` to
  // fill only the start of its value, where the windows overlap.
  std::vector<WindowRun> windows = {};
  std::shared_ptr<const Operation> rewritten = nullptr;

  // Those, or else `count` windows of this width, end to end.
  std::vector<WindowRun> WindowRuns(int count, int width) const {
    return windows.empty() ? std::vector<WindowRun>{{0, width, count}}
                           : windows;
  }

  template <typename... Operations>
  bool Is() const {
    return (std::holds_alternative<Operations>(*operation) || ...);
  }
};

// It points into the graph, which must be valid.
struct StagedGraph {
  // With a stage for each node.
  explicit StagedGraph(const Graph& source);

  int count() const { return static_cast<int>(stages.size()); }

  // Whether `value` comes from a Linear that feeds nothing but `cell`.
  bool IsProductOf(int value, int cell) const {
    return writers[value] != kNone && stages[writers[value]].cell == cell;
  }

  // The Linear stages that feed nothing but `cell`.
  std::vector<int> ProductsOf(int cell) const;

  // The stage that writes `value`, if that is read just once.
  Stage* SoleSource(int value);
  // The same, if it is a bare Linear of one position on the CPU.
  Stage* ProductBehind(int value);

  // Absorbs that product, and replaces `input` by the product's own input.
  const Linear* AbsorbProduct(int& input);
  // Removes the stages that a pass has left with no outputs.
  void DropAbsorbed();

  const Graph& graph;
  std::vector<Stage> stages;  // Each comes after the sources of its inputs.
  std::vector<int> writers;   // By value: its stage, if it has one.
  std::vector<int> states;    // By value: the state that it is `previous` of.
  std::vector<int> reads;  // By value: by how many nodes, outputs and states.
};

}  // namespace sparse_matmul::internal

#endif  // LAYERS_MODEL_PLAN_STAGES_H_
