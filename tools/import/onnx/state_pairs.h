// Finds which output of a model feeds which input at the next step.

#ifndef TOOLS_IMPORT_ONNX_STATE_PAIRS_H_
#define TOOLS_IMPORT_ONNX_STATE_PAIRS_H_

#include <cstddef>
#include <vector>

#include "absl/status/statusor.h"
#include "layers/model/graph/graph.h"
#include "tools/import/onnx/import_onnx.h"
#include "tools/import/onnx/onnx_file.h"
#include "tools/import/onnx/translate.h"

namespace sparse_matmul::internal::onnx_import {

// Places in the graph's lists.
struct StatePair {
  size_t input = 0;
  size_t output = 0;
  bool is_result = false;  // The output also stays an output.
};

// The pairs that `options` give, and those that names or structure leave in no
// doubt, in the order of the inputs. If there may be others, the error has the
// flags for each reading. docs/convert.md states the rule.
absl::StatusOr<std::vector<StatePair>> FindStatePairs(
    const FileGraph& file, const Translation& model,
    const OnnxOptions& options);

// Replaces those inputs and outputs with states that start at zero.
void MakeStates(const std::vector<StatePair>& pairs, Graph& graph);

}  // namespace sparse_matmul::internal::onnx_import

#endif  // TOOLS_IMPORT_ONNX_STATE_PAIRS_H_
