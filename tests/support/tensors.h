// Elements of any type as doubles, for oracles. None of it uses the library's
// own strided copies.

#ifndef TESTS_SUPPORT_TENSORS_H_
#define TESTS_SUPPORT_TENSORS_H_

#include <cstdint>
#include <vector>

#include "absl/types/span.h"
#include "sparse_matmul/numerics/tensor.h"

namespace sparse_matmul::internal {

// `array` may have any alignment. Setting a float rounds to nearest even.
double GetElement(DType type, const void* array, int64_t index);
void SetElement(DType type, void* array, int64_t index, double value);

// Where each element is, in C order.
std::vector<int64_t> Offsets(absl::Span<const int64_t> shape,
                             absl::Span<const int64_t> strides);

// In C order.
std::vector<double> Elements(const TensorView& array);

}  // namespace sparse_matmul::internal

#endif  // TESTS_SUPPORT_TENSORS_H_
