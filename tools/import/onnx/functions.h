// Expands the functions that an ONNX model defines for itself.

#ifndef TOOLS_IMPORT_ONNX_FUNCTIONS_H_
#define TOOLS_IMPORT_ONNX_FUNCTIONS_H_

#include "absl/status/status.h"

namespace onnx {
class ModelProto;
}  // namespace onnx

namespace sparse_matmul::internal::onnx_import {

// Replaces each call with the function's nodes, named "CALL/NODE".
absl::Status InlineFunctions(onnx::ModelProto& model);

}  // namespace sparse_matmul::internal::onnx_import

#endif  // TOOLS_IMPORT_ONNX_FUNCTIONS_H_
