// Builds the float32 matrices that compression starts from.

#ifndef TESTS_SUPPORT_FLOAT_MATRIX_H_
#define TESTS_SUPPORT_FLOAT_MATRIX_H_

#include <cstdint>
#include <vector>

#include "sparse_matmul/internal/block_csr.h"

namespace sparse_matmul::internal {

// Stores every block of the row-major `values`, zeros included.
inline BlockCsr FloatMatrix(int cols, const std::vector<float>& values,
                            BlockShape block = {4, 4}) {
  const std::vector<uint8_t> mask(values.size(), 1);
  const int rows = static_cast<int>(values.size()) / cols;
  return ToBlockCsr({ElementType::kFloat32, rows, cols, values.data(), mask},
                    block);
}

}  // namespace sparse_matmul::internal

#endif  // TESTS_SUPPORT_FLOAT_MATRIX_H_
