// Operands for 2:4 products, and their product in float64.

#ifndef TESTS_LAYERS_NM_ARRAYS_H_
#define TESTS_LAYERS_NM_ARRAYS_H_

#include <cstdint>
#include <functional>
#include <random>
#include <vector>

#include "sparse_matmul/numerics/tensor.h"
#include "tests/support/tensors.h"

namespace sparse_matmul::test {

using Shape = std::vector<int64_t>;

inline constexpr DType kInputTypes[] = {DType::kInt8, DType::kInt16,
                                        DType::kFloat16, DType::kBfloat16};

// Element i, in C order, is `value(i)`. For a bool or an input type.
OwnedTensor Make(DType type, const Shape& shape,
                 const std::function<double(int64_t)>& value);

// Over the whole range of an integer type, and over many powers of two for a
// float type.
OwnedTensor Random(DType type, const Shape& shape, std::mt19937& random);

// Each group has any of the six patterns.
OwnedTensor RandomMask(const Shape& shape, std::mt19937& random);

using internal::Elements;

// Axis i of the result is axis `order[i]` of `x`.
TensorView Transposed(const TensorView& x, const std::vector<int>& order);

// A dense array with a mask, and the same in compressed form.
struct Sparse {
  Sparse(OwnedTensor dense_array, OwnedTensor dense_mask);

  OwnedTensor dense;
  OwnedTensor mask;
  OwnedTensor kept;
  OwnedTensor metadata;
};

// One sum of a product, and the sum of its terms' magnitudes.
struct Sum {
  double value = 0;
  double magnitude = 0;
};

// [batch..., m, k] by [batch..., n, k] gives [batch..., m, n], or its transpose
// if the sparse side is not `on_left`. Absent weights have no terms.
std::vector<Sum> DenseProduct(const Sparse& sparse, const TensorView& other,
                              bool on_left = true);

// To within what summing in float32 and rounding once may cost.
void ExpectNear(const TensorView& actual, const std::vector<Sum>& expected);

// For sums that float32 holds exactly: equal after one rounding.
void ExpectExact(const TensorView& actual, const std::vector<Sum>& expected);

}  // namespace sparse_matmul::test

#endif  // TESTS_LAYERS_NM_ARRAYS_H_
