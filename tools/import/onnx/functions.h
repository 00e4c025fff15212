// Expands the functions that an ONNX model defines for itself.

#ifndef TOOLS_IMPORT_ONNX_FUNCTIONS_H_
#define TOOLS_IMPORT_ONNX_FUNCTIONS_H_

#include <cstdint>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "tools/import/onnx/messages.h"

namespace sparse_matmul::internal::importer::onnx_reader {

bool IsOnnxDomain(absl::string_view domain);

// Replaces each call with the function's nodes, named "CALL/NODE". Returns the
// opset of the result: the model's, else its functions' newest, else 0.
absl::StatusOr<int64_t> InlineFunctions(ModelProto& model);

}  // namespace sparse_matmul::internal::importer::onnx_reader

#endif  // TOOLS_IMPORT_ONNX_FUNCTIONS_H_
