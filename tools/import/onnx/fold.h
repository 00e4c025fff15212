// What the graph's operations give for constants, computed during import.

#ifndef TOOLS_IMPORT_ONNX_FOLD_H_
#define TOOLS_IMPORT_ONNX_FOLD_H_

#include "absl/types/span.h"
#include "layers/model/ops/operations.h"
#include "tools/import/onnx/tensor.h"

namespace sparse_matmul::internal::onnx_import {

// A result is a symbol if it depends on the length of the time axis.
Element Fold(const Unary& unary, Element x);
Element Fold(BinaryFunction function, Element a, Element b);
Element Fold(Reduction function, absl::Span<const Element> run);  // Not empty.

}  // namespace sparse_matmul::internal::onnx_import

#endif  // TOOLS_IMPORT_ONNX_FOLD_H_
