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
};
inline constexpr int kUnaryFunctions = 13;

enum class BinaryFunction : uint8_t {
  kAdd,
  kSubtract,
  kMultiply,
  kDivide,
  kPower,
  kMin,
  kMax,
};
inline constexpr int kBinaryFunctions = 7;

enum class Reduction : uint8_t { kSum, kMean, kMax };
inline constexpr int kReductions = 3;

}  // namespace sparse_matmul::internal

#endif  // NUMERICS_FUNCTIONS_H_
