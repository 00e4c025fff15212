// A model computes in float32. That is enough for a file's float64 arithmetic,
// unless a state carries the rounding of each step into many later ones.

#ifndef TOOLS_IMPORT_ONNX_FLOAT64_H_
#define TOOLS_IMPORT_ONNX_FLOAT64_H_

#include "absl/status/status.h"
#include "layers/model/graph/graph.h"
#include "tools/import/onnx/onnx_file.h"

namespace sparse_matmul::internal::onnx_import {

// Refuses such a state. `graph` was made from `source`, and is valid. It is run
// only if float64 arithmetic feeds a state back to itself.
absl::Status CheckFloat64States(const FileGraph& source, const Graph& graph);

}  // namespace sparse_matmul::internal::onnx_import

#endif  // TOOLS_IMPORT_ONNX_FLOAT64_H_
