// Finds which output of a model feeds which input at the next step.

#ifndef TOOLS_IMPORT_ONNX_STATE_PAIRS_H_
#define TOOLS_IMPORT_ONNX_STATE_PAIRS_H_

#include <cstddef>
#include <vector>

#include "absl/status/statusor.h"
#include "layers/model/graph.h"
#include "tools/import/onnx/tensor.h"

namespace sparse_matmul::internal::onnx_import {

// An input or output that may be state.
struct Candidate {
  size_t port = 0;  // Its place in the graph's list.
  Shape shape;
};

struct StatePair {
  size_t input = 0;
  size_t output = 0;
  bool guessed = false;  // Neither names nor flow settle it.
};

// Pairs candidates whose shapes differ only by axes of size 1: first each input
// with the output that it reaches soonest, by name where that is in doubt, and
// then the rest in order. Fails if flow and order are as likely, and disagree.
absl::StatusOr<std::vector<StatePair>> FindStatePairs(
    const Graph& graph, const std::vector<Candidate>& inputs,
    const std::vector<Candidate>& outputs);

// Replaces those inputs and outputs with states that start at zero.
void MakeStates(const std::vector<StatePair>& pairs, Graph& graph);

}  // namespace sparse_matmul::internal::onnx_import

#endif  // TOOLS_IMPORT_ONNX_STATE_PAIRS_H_
