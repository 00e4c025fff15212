// Arithmetic on lists of elements. Constants are folded, and the rest becomes
// graph nodes, with a Gather wherever an operand is not already one value.

#ifndef TOOLS_IMPORT_FRONT_EMITTER_H_
#define TOOLS_IMPORT_FRONT_EMITTER_H_

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "layers/limits.h"
#include "layers/model/graph/graph.h"
#include "layers/model/graph/graph_builder.h"
#include "layers/model/ops/operations.h"
#include "tools/import/front/tensor.h"
#include "tools/import/front/weights.h"

namespace sparse_matmul::internal::importer {

class Emitter {
 public:
  // `most_weights` bounds all matrices together, counted as if they were dense.
  explicit Emitter(int64_t most_weights = kMaxDenseWeights)
      : most_weights_(most_weights) {}

  // From now on, rows that repeat are computed once, and so are cells.
  void MergeRepeatedRows() { merges_rows_ = true; }
  // If so, the rows of a Scan or a Contract would not be, so neither is used.
  bool merges_rows() const { return merges_rows_; }

  // Names the nodes and states that follow.
  void set_name(std::string name) { name_ = std::move(name); }
  const std::string& name() const { return name_; }

  Elements AddInput(const std::string& name, int64_t size);
  void AddOutput(const std::string& name, const Elements& elements,
                 double latency = 0);

  // Returns the state as it is at the start of a step. `initial` is constant
  // and not empty, and `next` has the same size.
  Elements AddState(const std::string& suffix, const Elements& initial);
  void SetNext(const Elements& state, const Elements& next);

  // Elementwise, in whichever order the operands lie in memory. `a` and `b`
  // have the same size, or one of them is a single element.
  Elements Apply(const Unary& unary, const Elements& x);
  Elements Apply(BinaryFunction function, const Elements& a, const Elements& b);
  Elements Apply(BinaryFunction function, const Elements& a, double b) {
    return Apply(function, a, Elements{Element::Number(b)});
  }

  // `yes` where `condition` is 1, and `no` where it is 0, whatever the other
  // holds. They have the same size, as does `condition` unless it is single.
  Elements Choose(const Elements& condition, const Elements& yes,
                  const Elements& no);

  // Cuts `x` into `runs` equal runs, none empty, and reduces each.
  Elements Reduce(Reduction function, const Elements& x, int64_t runs);

  // Maps [positions, groups, cols] to [positions, groups, rows].
  absl::StatusOr<Elements> Multiply(const Weights& weights, const Elements& x,
                                    const std::string& suffix = "");

  // As Scan. `cell` is empty for a GRU, and so is the second result.
  absl::StatusOr<std::pair<Elements, Elements>> Recur(
      const Weights& recurrent, const Elements& x, const Elements& hidden,
      const Elements& cell, const std::string& suffix);

  // As Depthwise, Contract, Select and Dft.
  absl::StatusOr<Elements> Filter(Depthwise filter, const Elements& windows);
  Elements Multiply(Contract contract, const Elements& a, const Elements& b);
  Elements Select(const Elements& runs, const Elements& indices);
  Elements Transform(Dft dft, const Elements& x);

  // Makes a step fail unless each of these, which are 0 or 1, is 1.
  void Require(const Elements& conditions);
  // A value of one number that says whether they all are, if there are any.
  std::optional<int> JoinRequirements();

  // As GruCell and LstmCell. The second returns the hidden state and the cell.
  Elements Gru(const Elements& x, const Elements& h, const Elements& state);
  std::pair<Elements, Elements> Lstm(const Elements& x, const Elements& h,
                                     const Elements& cell);

  bool has_state() const { return !state_names_.empty(); }

  // Whether a node can turn the frames of warming up into infinity or NaN.
  bool may_be_undefined() const { return may_be_undefined_; }
  void ExpectUndefined() { may_be_undefined_ = true; }

  // Fails once the graph has outgrown what a model may hold.
  absl::Status CheckLimits() const;

  // The graph, which has not been validated.
  Graph Release() && { return std::move(builder_).Release(); }

 private:
  // Whether a value may be this long. If not, `CheckLimits` fails from now on,
  // and the caller can skip its work.
  bool Fits(size_t size);
  // Calls `compute` on rows of `x` of this width, and returns an equal part of
  // its result for each.
  Elements ByRows(const Elements& x, size_t width,
                  absl::FunctionRef<Elements(const Elements&)> compute) const;
  // Calls `compute`, unless it has been called for the same `operands`.
  Elements Once(std::initializer_list<const Elements*> operands,
                absl::FunctionRef<Elements()> compute);
  // A value that holds `elements`, which are not empty.
  int Materialize(const Elements& elements);
  // The elements of a value that has just been added.
  Elements Added(int value);

  int64_t most_weights_;
  GraphBuilder builder_;
  std::string name_;
  std::set<std::string> state_names_;
  Elements requirements_;
  bool merges_rows_ = false;
  std::map<std::vector<Elements>, Elements> computed_;  // By operands.
  int64_t values_ = 0;
  int64_t floats_ = 0;
  int64_t weights_ = 0;
  bool too_long_ = false;
  bool may_be_undefined_ = false;
};

}  // namespace sparse_matmul::internal::importer

#endif  // TOOLS_IMPORT_FRONT_EMITTER_H_
