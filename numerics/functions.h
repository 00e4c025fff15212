// The elementwise functions that kernels compute. Model files hold these
// numbers, so new ones are only ever appended.

#ifndef NUMERICS_FUNCTIONS_H_
#define NUMERICS_FUNCTIONS_H_

#include <cstdint>

namespace sparse_matmul::internal {

// Of x, with two parameters that most ignore.
enum class UnaryFunction : uint8_t {
  kRelu,
  kLeakyRelu,  // x if x > 0, else alpha * x.
  kElu,        // x if x > 0, else alpha * (exp(x) - 1).
  kClip,       // x, limited to [alpha, beta].
  kSigmoid,
  kTanh,
  kSoftplus,  // log(1 + exp(x)).
  kErf,
  kAbs,
  kSqrt,
  kExp,
  kLog,
  kTruncate,  // Rounds towards zero.
  kSin,
  kCos,
  kAtan,
};
inline constexpr int kUnaryFunctions = 16;

enum class BinaryFunction : uint8_t {
  kAdd,
  kSubtract,
  kMultiply,
  kDivide,
  kPower,
  // These two give the first operand if either is NaN.
  kMin,
  kMax,
  // These two give NaN if either is.
  kMinimum,
  kMaximum,
  // These give 1 or 0, and 0 if either is NaN.
  kLess,
  kLessOrEqual,
  kEqual,
};
inline constexpr int kBinaryFunctions = 12;

enum class Reduction : uint8_t {
  kSum,
  kMean,
  kMax,      // Passes over NaN.
  kMaximum,  // NaN if any element is.
};
inline constexpr int kReductions = 4;

}  // namespace sparse_matmul::internal

#endif  // NUMERICS_FUNCTIONS_H_
