// A dense matrix with a mask of the weights to keep: the form in which weights
// are handed to CsrBlockSparseMatrix.

#ifndef SPARSE_MATMUL_LAYERS_MASKED_SPARSE_MATRIX_H_
#define SPARSE_MATMUL_LAYERS_MASKED_SPARSE_MATRIX_H_

#include <algorithm>
#include <cstddef>
#include <random>
#include <utility>
#include <vector>

#include "sparse_matmul/internal/number_format.h"
#include "sparse_matmul/internal/random.h"
#include "sparse_matmul/internal/require.h"

namespace csrblocksparse {

template <typename T>
class MaskedSparseMatrix {
 public:
  // Drops each block with probability `sparsity`, so none if it is negative.
  // The rest are uniform in [-1, 1]. The same arguments give the same matrix.
  MaskedSparseMatrix(int rows, int cols, float sparsity, int block_height = 1,
                     int block_width = 1)
      : MaskedSparseMatrix(rows, cols) {
    using sparse_matmul::internal::Uniform;
    sparse_matmul::internal::Require(block_height > 0 && block_width > 0,
                                     "A block is empty");
    std::minstd_rand generator(kSeed);
    for (int top = 0; top < rows; top += block_height) {
      for (int left = 0; left < cols; left += block_width) {
        if (Uniform(generator) < sparsity) continue;
        for (int r = top; r < std::min(top + block_height, rows); ++r) {
          for (int c = left; c < std::min(left + block_width, cols); ++c) {
            const size_t cell = static_cast<size_t>(r) * cols + c;
            mask_[cell] = 1;
            values_[cell] = static_cast<T>(Uniform(generator, -1, 1));
          }
        }
      }
    }
  }

  // Copies two row-major arrays. Values whose mask is zero become zero.
  template <typename Mask>
  MaskedSparseMatrix(int rows, int cols, const Mask* mask, const T* values)
      : MaskedSparseMatrix(rows, cols) {
    for (size_t cell = 0; cell < mask_.size(); ++cell) {
      if (mask[cell] == Mask()) continue;
      mask_[cell] = 1;
      values_[cell] = values[cell];
    }
  }

  MaskedSparseMatrix(const MaskedSparseMatrix&) = default;
  MaskedSparseMatrix& operator=(const MaskedSparseMatrix&) = default;

  // Moving leaves `other` with no rows or columns.
  MaskedSparseMatrix(MaskedSparseMatrix&& other) noexcept {
    *this = std::move(other);
  }
  MaskedSparseMatrix& operator=(MaskedSparseMatrix&& other) noexcept {
    rows_ = std::exchange(other.rows_, 0);
    cols_ = std::exchange(other.cols_, 0);
    mask_ = std::exchange(other.mask_, {});
    values_ = std::exchange(other.values_, {});
    return *this;
  }

  // Rounds each value to the nearest that `U` holds.
  template <typename U>
  void CastWeights() {
    using sparse_matmul::internal::NumberCast;
    for (T& value : values_) value = NumberCast<T>(NumberCast<U>(value));
  }

  int rows() const { return rows_; }
  int cols() const { return cols_; }

  // Both are row-major.
  const std::vector<int>& mask() const { return mask_; }
  const std::vector<T>& values() const { return values_; }

  // The share of the mask that is zero.
  float sparsity() const {
    const auto dropped = std::count(mask_.begin(), mask_.end(), 0);
    return mask_.empty()
               ? 1
               : static_cast<float>(dropped) / static_cast<float>(mask_.size());
  }

 private:
  static constexpr unsigned kSeed = 0xB10C5;

  MaskedSparseMatrix(int rows, int cols) : rows_(rows), cols_(cols) {
    sparse_matmul::internal::Require(rows >= 0 && cols >= 0,
                                     "A matrix's size is negative");
    mask_.resize(static_cast<size_t>(rows) * cols);
    values_.resize(mask_.size());
  }

  int rows_ = 0;
  int cols_ = 0;
  std::vector<int> mask_;
  std::vector<T> values_;
};

}  // namespace csrblocksparse

#endif  // SPARSE_MATMUL_LAYERS_MASKED_SPARSE_MATRIX_H_
