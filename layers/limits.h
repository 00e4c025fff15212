// The sizes past which input is refused. docs/limits.md states them for users.

#ifndef LAYERS_LIMITS_H_
#define LAYERS_LIMITS_H_

#include <cstdint>

namespace sparse_matmul::internal {

// Rows or columns of one matrix, and the length of one vector.
inline constexpr int kMaxDimension = 1 << 22;

// Rows times columns of a matrix that is read in dense form.
inline constexpr int64_t kMaxDenseWeights = int64_t{1} << 28;

// Workers in one layer or stream.
inline constexpr int kMaxThreads = 1024;

}  // namespace sparse_matmul::internal

#endif  // LAYERS_LIMITS_H_
