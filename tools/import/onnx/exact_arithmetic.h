// Operators on constants that floats cannot hold: integers of up to 64 bits,
// and whatever depends on the length of the time axis.

#ifndef TOOLS_IMPORT_ONNX_EXACT_ARITHMETIC_H_
#define TOOLS_IMPORT_ONNX_EXACT_ARITHMETIC_H_

#include "absl/status/status.h"
#include "tools/import/onnx/call.h"

namespace sparse_matmul::internal::onnx_import {

// Whether the node is elementwise, and its inputs are such constants.
bool IsExactArithmetic(const Call& call);
absl::Status RunExactArithmetic(Call& call);

// For any other operator that has computed integers from integers, by way of
// floats: gives the results their type, or fails if they may have been rounded.
absl::Status SettleIntegers(Call& call);

}  // namespace sparse_matmul::internal::onnx_import

#endif  // TOOLS_IMPORT_ONNX_EXACT_ARITHMETIC_H_
