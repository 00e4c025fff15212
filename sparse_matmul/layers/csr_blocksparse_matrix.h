// Sparse weights, ready to be made into a SparseLinearLayer.

#ifndef SPARSE_MATMUL_LAYERS_CSR_BLOCKSPARSE_MATRIX_H_
#define SPARSE_MATMUL_LAYERS_CSR_BLOCKSPARSE_MATRIX_H_

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

#include "sparse_matmul/internal/block_csr.h"
#include "sparse_matmul/internal/number_format.h"
#include "sparse_matmul/layers/masked_sparse_matrix.h"

namespace csrblocksparse {

template <typename Weight, typename Rhs>
class SparseLinearLayer;

// `Weight` and `Rhs`, the type of the inputs, are both fixed16, or else each is
// float, bfloat16 or fp16.
template <typename Weight, typename Rhs>
class CsrBlockSparseMatrix {
 public:
  CsrBlockSparseMatrix() { csr_.type = kType; }

  // Rounds the kept values to `Weight`, and detects whether their blocks are
  // 1x1, 1x4, 4x4, 8x4 or 16x1.
  template <typename T>
  explicit CsrBlockSparseMatrix(const MaskedSparseMatrix<T>& matrix) {
    namespace internal = sparse_matmul::internal;
    const std::vector<uint8_t> mask(matrix.mask().begin(), matrix.mask().end());
    std::vector<Weight> values(mask.size());
    std::transform(matrix.values().begin(), matrix.values().end(),
                   values.begin(), internal::NumberCast<Weight, T>);
    csr_ = internal::ToBlockCsr(
        {kType, matrix.rows(), matrix.cols(), values.data(), mask},
        internal::DetectBlockShape(matrix.rows(), matrix.cols(), mask));
  }

  CsrBlockSparseMatrix(const CsrBlockSparseMatrix&) = default;
  CsrBlockSparseMatrix& operator=(const CsrBlockSparseMatrix&) = default;

  // Moving leaves `other` with no rows or columns.
  CsrBlockSparseMatrix(CsrBlockSparseMatrix&& other) noexcept {
    *this = std::move(other);
  }
  CsrBlockSparseMatrix& operator=(CsrBlockSparseMatrix&& other) noexcept {
    csr_ = std::exchange(other.csr_, CsrBlockSparseMatrix().csr_);
    return *this;
  }

  int rows() const { return csr_.rows; }
  int cols() const { return csr_.cols; }
  int block_height() const { return csr_.block.height; }
  int block_width() const { return csr_.block.width; }

  // The share of the matrix that no block covers.
  float sparsity() const { return static_cast<float>(1 - csr_.density()); }

  // The size of the blocks and their indices.
  size_t bytes() const { return csr_.bytes(); }

 private:
  friend class SparseLinearLayer<Weight, Rhs>;

  static constexpr auto kType =
      sparse_matmul::internal::FormatOf<Weight>().type;

  sparse_matmul::internal::BlockCsr csr_;
};

}  // namespace csrblocksparse

#endif  // SPARSE_MATMUL_LAYERS_CSR_BLOCKSPARSE_MATRIX_H_
