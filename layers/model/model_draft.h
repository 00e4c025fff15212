// A GraphBuilder for callers who make mistakes: it takes handles in place of
// numbers, and remembers the first error.

#ifndef LAYERS_MODEL_MODEL_DRAFT_H_
#define LAYERS_MODEL_MODEL_DRAFT_H_

#include <cstddef>
#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "layers/model/graph/graph_builder.h"
#include "sparse_matmul/model_builder.h"

namespace sparse_matmul::internal {

class ModelDraft {
 public:
  // Changes the graph, given the numbers of the inputs, and returns the number
  // of the value that results.
  using Edit = absl::FunctionRef<absl::StatusOr<int>(GraphBuilder& graph,
                                                     const std::vector<int>&)>;

  ModelDraft();

  // Makes an edit, unless there has been an error or an input is not this
  // draft's. An error is put down to the `kind` of thing called `name`, and
  // gives a handle that belongs to no draft.
  Value Apply(const char* kind, const std::string& name,
              absl::Span<const Value> inputs, Edit edit);

  // In steps. A result has that of its latest input, unless it is made later.
  static double LatencyOf(Value value) { return value.latency_; }
  static Value Later(Value value, double steps) {
    value.latency_ += steps;
    return value;
  }

  std::vector<Value> AddModel(const std::string& name, const Model& model,
                              absl::Span<const Value> inputs);

  StateValue AddState(const std::string& name, std::vector<float> initial);
  void SetNext(StateValue state, Value next);

  // A valid graph, or the first error.
  absl::StatusOr<Graph> Finish(WeightType type) const;

 private:
  struct StateInfo {
    std::string name;
    bool has_next = false;
  };

  absl::StatusOr<std::vector<int>> NumbersOf(
      absl::Span<const Value> values) const;

  const uint64_t id_;  // Never zero, and never another draft's.
  GraphBuilder graph_;
  std::map<int, StateInfo> states_;  // By the numbers of their values.
  std::set<size_t> copied_nodes_;    // From other models.
  absl::Status status_;
};

// Refuses a second rate, other than 0.
absl::Status SetSampleRate(GraphBuilder& graph, double rate);

// Refuses a size that no vector of a model may have.
absl::Status CheckVectorSize(int64_t size);

}  // namespace sparse_matmul::internal

#endif  // LAYERS_MODEL_MODEL_DRAFT_H_
