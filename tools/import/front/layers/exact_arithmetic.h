// Elementwise arithmetic on constants that floats cannot hold: integers of up
// to 64 bits, and whatever depends on the length of the time axis.

#ifndef TOOLS_IMPORT_FRONT_LAYERS_EXACT_ARITHMETIC_H_
#define TOOLS_IMPORT_FRONT_LAYERS_EXACT_ARITHMETIC_H_

#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "tools/import/front/context.h"
#include "tools/import/front/tensor.h"

namespace sparse_matmul::internal::importer {

enum class ExactFunction {
  kAdd,
  kSubtract,
  kMultiply,
  kDivide,
  kModulo,     // With the sign of the divisor.
  kRemainder,  // With the sign of the dividend.
  kPower,
  kMin,
  kMax,
  kNegate,
  kAbs,
  kSign,
  kLess,
  kLessOrEqual,
  kGreater,
  kGreaterOrEqual,
  kEqual,
  kAnd,
  kOr,
  kXor,
  kNot,
  kWhere,  // Of a condition and two choices.
  kClip,   // Of a number and two bounds, either of which may be left out.
};

// Whether the inputs are such constants.
bool NeedsExactArithmetic(ExactFunction function, const LayerInputs& inputs);

// The inputs are broadcast, and the result has its type.
absl::StatusOr<Tensor> ComputeExactly(const Context& context,
                                      ExactFunction function,
                                      const LayerInputs& inputs);

// For any other layer that has computed integers from integers, by way of
// floats: makes the results whole, or fails if they may have been rounded.
// Reductions and sums are folded `in_float64`, but weights are float32.
absl::Status RestoreIntegers(const LayerInputs& inputs, bool in_float64,
                             std::vector<Tensor>& outputs);

}  // namespace sparse_matmul::internal::importer

#endif  // TOOLS_IMPORT_FRONT_LAYERS_EXACT_ARITHMETIC_H_
