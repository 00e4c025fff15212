// Walks an ONNX graph, node by node, and has each operator emit its work.

#ifndef TOOLS_IMPORT_ONNX_EVALUATOR_H_
#define TOOLS_IMPORT_ONNX_EVALUATOR_H_

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "tools/import/onnx/call.h"
#include "tools/import/onnx/emitter.h"
#include "tools/import/onnx/onnx_file.h"
#include "tools/import/onnx/tensor.h"
#include "tools/import/onnx/work.h"

namespace sparse_matmul::internal::onnx_import {

// Returns the outputs of the file's graph. A node that cannot be run is added
// to `findings.refusals`, and the walk goes on in search of more. It fails if
// there are any, or if it needs one of the graph's inputs that is not given.
// It adds what it does to `work`, and stops once that fails CheckWork.
absl::StatusOr<std::vector<Tensor>> Evaluate(
    const OnnxFile& file, const std::map<std::string, Tensor>& inputs,
    Emitter& emitter, Findings& findings, Work& work,
    int64_t traced_length = 0);

}  // namespace sparse_matmul::internal::onnx_import

#endif  // TOOLS_IMPORT_ONNX_EVALUATOR_H_
