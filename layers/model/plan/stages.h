// A graph's nodes, in the form in which passes/ merges them.

#ifndef LAYERS_MODEL_PLAN_STAGES_H_
#define LAYERS_MODEL_PLAN_STAGES_H_

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <utility>
#include <variant>
#include <vector>

#include "layers/model/graph/graph.h"

namespace sparse_matmul::internal {

// In place of the number of a value, node or stage.
inline constexpr int kNone = -1;

struct Channels;

// Windows of a stage's input that are evenly spaced.
struct WindowRun {
  int start = 0;
  int stride = 0;
  int count = 0;
};

// How a Binary reads an operand in place, as rows of `Stage::row` floats.
struct View {
  int start = 0;
  int stride = 0;
  bool lone = false;  // One float stands for each row.
};

// A Unary or Binary that a Linear applies to its result.
struct EpilogueStep {
  const Operation* operation = nullptr;
  // A Binary's other operand, as one of the stage's inputs. With none, it is
  // what the step before has set aside.
  int operand = kNone;
  bool operand_is_first = false;
  bool sets_aside = false;  // And leaves the result as it was.
};

// A node, and any neighbours that it has absorbed:
//
// - A Linear absorbs the elementwise nodes that follow it, and takes their
//   other operands as further inputs.
// - A Binary absorbs a Gather that only repeats or skips.
// - A Select absorbs the Linear before it, and computes only the rows that it
//   picks. Its first input is then that Linear's.
// - A cell absorbs an addition to its x terms, and takes the addend as a fourth
//   input.
// - A fused cell absorbs the Linear of its h terms, and that of its x terms if
//   it is thin. It takes their inputs in place of the terms.
//
// One with no operation is a history, a stack or a rounding. A history adds its
// input to a ring, and its outputs are the views of that ring, of which the
// first is that same frame. A stack is the whole of a narrow causal graph, with
// its states. A rounding turns a value into integers, for all the products that
// read it.
struct Stage {
  int node = kNone;
  const Operation* operation = nullptr;
  std::vector<int> inputs;
  std::vector<int> outputs;

  // Its own, the one that it selects from, or the one for its h terms.
  const Linear* linear = nullptr;
  const Linear* thin = nullptr;
  bool relu = false;  // It comes before the epilogue.
  std::vector<EpilogueStep> epilogue = {};
  // For a Linear, the cell that alone reads it, as its x or h terms.
  int cell = kNone;
  // A Linear that runs on the GPU. Nothing absorbs it, and it has no `cell`.
  bool offloaded = false;

  // If a Linear or Depthwise has these, the Gather before it is `rewritten` to
  // fill only the start of its value, where the windows overlap.
  std::vector<WindowRun> windows = {};
  std::shared_ptr<const Operation> rewritten = nullptr;
  // Only if those runs are many, short, evenly spaced and padded. For each
  // place in a run, the columns outside which every run has padding.
  std::vector<Range> unpadded = {};

  // For a Binary.
  int row = 0;
  std::array<std::optional<View>, 2> views = {};

  int ring = kNone;  // For a history.
  std::shared_ptr<const Channels> stack = nullptr;

  const Linear* rounds_for = nullptr;  // For a rounding: one of its readers.
  bool reads_rounding = false;

  // Those, or else `count` windows of this width, end to end.
  std::vector<WindowRun> WindowRuns(int count, int width) const {
    return windows.empty() ? std::vector<WindowRun>{{0, width, count}}
                           : windows;
  }

  template <typename... Operations>
  bool Is() const {
    return ((std::get_if<Operations>(operation) != nullptr) || ...);
  }

  void Rewrite(Gather gather) {
    rewritten = std::make_shared<const Operation>(std::move(gather));
    operation = rewritten.get();
  }
};

// A state of the graph, or a part of one, that each step writes afresh.
struct KeptState {
  int previous = kNone;
  int next = kNone;
  // Where its floats lie in a saved state: at these places, or else from
  // `first` on.
  int first = 0;
  std::vector<int32_t> places = {};
};

// A part of a state that holds the last `length` frames of a value.
struct Ring {
  int frame = 0;  // The floats in one.
  int length = 0;
  std::vector<int32_t> places;  // In a saved state, from the latest frame back.
};

// A value that is some frames of a ring, in the order in which they came. An
// age of zero is this step's.
struct RingView {
  int value = kNone;
  int ring = kNone;
  int oldest = 0;
  int newest = 0;
};

// It points into the graph, which must be valid.
struct StagedGraph {
  // With a stage for each node.
  explicit StagedGraph(const Graph& source);

  int count() const { return static_cast<int>(stages.size()); }

  // Null unless the graph is a stack.
  const Channels* stack() const {
    return stages.empty() ? nullptr : stages[0].stack.get();
  }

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
  int AddValue(int size);
  // Removes the stages that a pass has left with no outputs, and works out the
  // last three lists below afresh.
  void DropAbsorbed();

  const Graph& graph;
  std::vector<Stage> stages;     // Each comes after the sources of its inputs.
  std::vector<int> value_sizes;  // The graph's, and those that passes add.
  std::vector<int> outputs;      // The value of each of the graph's.
  std::vector<KeptState> kept;
  std::vector<Ring> rings;
  std::vector<RingView> ring_views;

  std::vector<int> writers;  // By value: its stage, if it has one.
  std::vector<int> states;   // By value: what in `kept` it is `previous` of.
  std::vector<int> reads;  // By value: by how many stages, outputs and states.
};

}  // namespace sparse_matmul::internal

#endif  // LAYERS_MODEL_PLAN_STAGES_H_
