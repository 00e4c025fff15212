// The kernels of one ISA. Eigen chooses its instructions when it is compiled,
// so the build compiles this file once for each, and renames both `Eigen` and
// `SM_DENSE_ISA` each time.
//
// Whatever else it instantiates, such as std::min, must be inlined. The linker
// could otherwise hand that copy to code which runs on any CPU. So the file is
// always optimised, uses no container of the standard library, and has its
// symbols checked by a test.

#include <algorithm>
#include <cstdint>
#include <type_traits>

#include "Eigen/Core"
#include "numerics/dense/kernels/in_order.h"
#include "numerics/dense/kernels/matrix.h"
#include "numerics/dense/kernels/table.h"

namespace sparse_matmul::internal::dense::SM_DENSE_ISA {
namespace {

template <typename T, int kOrder>
using Dense = Eigen::Matrix<T, Eigen::Dynamic, Eigen::Dynamic, kOrder>;
template <typename Plain>
using Map = Eigen::Map<Plain, Eigen::Unaligned, Eigen::OuterStride<>>;

template <typename T>
bool IsRowMajor(Matrix<T> matrix) {
  return matrix.col_stride == 1 && matrix.row_stride > 0;
}

template <typename T>
bool IsColMajor(Matrix<T> matrix) {
  return IsRowMajor(Transposed(matrix));
}

// Calls `use` with Eigen's view of a matrix that is row-major or column-major.
template <typename T, typename Use>
void WithMap(int64_t rows, int64_t cols, Matrix<const T> matrix, Use use) {
  // A vector can be both, and is vectorised only along the major axis.
  if (IsColMajor(matrix) && (cols == 1 || !IsRowMajor(matrix))) {
    use(Map<const Dense<T, Eigen::ColMajor>>(matrix.data, rows, cols,
                                             matrix.col_stride));
  } else {
    use(Map<const Dense<T, Eigen::RowMajor>>(matrix.data, rows, cols,
                                             matrix.row_stride));
  }
}

template <typename T>
void MultiplyWithEigen(const Product<T>& p, bool add) {
  Map<Dense<T, Eigen::RowMajor>> out(p.out.data, p.rows, p.cols,
                                     p.out.row_stride);
  if (!add) out.setZero();
  WithMap(p.rows, p.depth, p.x, [&](const auto& x) {
    WithMap(p.depth, p.cols, p.y,
            [&](const auto& y) { out.noalias() += x * y; });
  });
}

// `out` is row-major, and `x` and `y` are that or column-major. With `add`, the
// product is added to `out`.
template <typename T>
void MultiplyInPlace(const Product<T>& p, bool reproducible, bool add) {
  // Eigen's packing takes longer than it saves unless two axes are long.
  constexpr int64_t kShort = 128;
  const int long_axes =
      int{p.rows > kShort} + int{p.depth > kShort} + int{p.cols > kShort};
  if (reproducible) {
    MultiplyInOrder</*kFused=*/false>(p, add);
  } else if (p.rows > 1 && long_axes < 2) {
    MultiplyInOrder</*kFused=*/true>(p, add);
  } else {
    MultiplyWithEigen(p, add);
  }
}

// Gives blocks of an operand the type and layout that `MultiplyInPlace` needs.
template <typename Sum>
class Stage {
 public:
  // The block itself if it has them, or else a copy that lasts until the next.
  template <typename Stored>
  Matrix<const Sum> Read(int64_t rows, int64_t cols,
                         Matrix<const Stored> block) {
    if constexpr (std::is_same_v<Stored, Sum>) {
      if (IsRowMajor(block) || IsColMajor(block)) return block;
    }
    const bool by_cols =
        cols == 1 || (rows > 1 && block.row_stride == 1 && !IsRowMajor(block));
    if (by_cols) return Transposed(CopyOf(cols, rows, Transposed(block)));
    return CopyOf(rows, cols, block);
  }

  // Room for a row-major block.
  Matrix<Sum> Room(int64_t rows, int64_t cols) {
    if (values_.size() < rows * cols) values_.resize(rows * cols);
    return {values_.data(), cols, 1};
  }

 private:
  template <typename Stored>
  Matrix<const Sum> CopyOf(int64_t rows, int64_t cols,
                           Matrix<const Stored> block) {
    const Matrix<Sum> copy = Room(rows, cols);
    Copy(rows, cols, block, copy);
    return ReadOnly(copy);
  }

  Eigen::Matrix<Sum, Eigen::Dynamic, 1> values_;
};

// Takes any strides and stored type. It copies a block at a time, so its memory
// is bounded, and it rounds to the stored type only when a sum is complete.
template <typename Sum, typename Stored>
void MultiplyInBlocks(const Product<Stored>& p, bool reproducible) {
  constexpr int64_t kSide = 512;
  constexpr int64_t kDepth = 256;
  Stage<Sum> x;
  Stage<Sum> y;
  Stage<Sum> out;
  for (int64_t row = 0; row < p.rows; row += kSide) {
    const int64_t rows = std::min(kSide, p.rows - row);
    for (int64_t col = 0; col < p.cols; col += kSide) {
      const int64_t cols = std::min(kSide, p.cols - col);
      const Matrix<Sum> sums = out.Room(rows, cols);
      for (int64_t k = 0; k < p.depth; k += kDepth) {
        const int64_t depth = std::min(kDepth, p.depth - k);
        MultiplyInPlace<Sum>(
            {rows, depth, cols, x.Read(rows, depth, From(p.x, row, k)),
             y.Read(depth, cols, From(p.y, k, col)), sums},
            reproducible, /*add=*/k > 0);
      }
      Copy(rows, cols, ReadOnly(sums), From(p.out, row, col));
    }
  }
}

// The same product or its transpose: whichever has a single row, or else a
// row-major result. An axis of one element counts as contiguous.
template <typename T>
Product<T> Oriented(Product<T> p) {
  if (p.rows == 1) p.x.row_stride = p.out.row_stride = 1;
  if (p.depth == 1) p.x.col_stride = p.y.row_stride = 1;
  if (p.cols == 1) p.y.col_stride = p.out.col_stride = 1;
  if (p.rows == 1 || (p.cols > 1 && !IsColMajor(p.out))) return p;
  return {p.cols,          p.depth,         p.rows,
          Transposed(p.y), Transposed(p.x), Transposed(p.out)};
}

template <typename Sum, typename Stored>
void Multiply(const Product<Stored>& product, bool reproducible) {
  const Product<Stored> p = Oriented(product);
  if constexpr (std::is_same_v<Stored, Sum>) {
    if (IsRowMajor(p.out) && (IsRowMajor(p.x) || IsColMajor(p.x)) &&
        (IsRowMajor(p.y) || IsColMajor(p.y))) {
      MultiplyInPlace(p, reproducible, /*add=*/false);
      return;
    }
  }
  MultiplyInBlocks<Sum>(p, reproducible);
}

}  // namespace

const Kernels kKernels = {Multiply<float, uint16_t>, Multiply<float, float>,
                          Multiply<double, double>};

}  // namespace sparse_matmul::internal::dense::SM_DENSE_ISA
