// A product that adds each element's terms from first to last. Part of
// kernels.cc.
//
// Eigen's own product orders its sums by the width of a register and the size
// of the caches. Here a lane holds one element of the result, so neither
// matters. It also allocates nothing and reads `x` in place, which makes it the
// faster of the two on small or thin matrices.

#ifndef NUMERICS_DENSE_KERNELS_IN_ORDER_H_
#define NUMERICS_DENSE_KERNELS_IN_ORDER_H_

#include <algorithm>
#include <cstdint>
#include <type_traits>

#include "Eigen/Core"
#include "numerics/dense/kernels/matrix.h"
#include "numerics/dense/kernels/table.h"

namespace sparse_matmul::internal::dense::SM_DENSE_ISA {

// A tile of sums takes twelve registers, of the sixteen that AVX2 has.
inline constexpr int kTileRows = 6;
inline constexpr int kTilePackets = 2;

// A panel of `y`, one tile wide, stays in L1 while a block of `x` in L2 passes
// over it.
inline constexpr int64_t kPanelDepth = 256;
inline constexpr int64_t kBlockRows = 24 * kTileRows;

// One tile of a product whose `y` and `out` have contiguous rows. With `add`,
// the sums carry on from `out`.
template <bool kFused, int kRows, int kPackets, typename T>
void MultiplyTile(int64_t depth, Matrix<const T> x, Matrix<const T> y,
                  Matrix<T> out, bool add) {
  Packet<T> sums[kRows][kPackets];
#pragma GCC unroll 8
  for (int i = 0; i < kRows; ++i) {
    for (int j = 0; j < kPackets; ++j) {
      const T* sum = out.data + i * out.row_stride + j * kLanes<T>;
      sums[i][j] =
          add ? simd::ploadu<Packet<T>>(sum) : simd::pset1<Packet<T>>(0);
    }
  }
  for (int64_t k = 0; k < depth; ++k) {
    Packet<T> right[kPackets];
    for (int j = 0; j < kPackets; ++j) {
      right[j] =
          simd::ploadu<Packet<T>>(y.data + k * y.row_stride + j * kLanes<T>);
    }
#pragma GCC unroll 8
    for (int i = 0; i < kRows; ++i) {
      const auto left = simd::pset1<Packet<T>>(*From(x, i, k).data);
      for (int j = 0; j < kPackets; ++j) {
        sums[i][j] = kFused
                         ? simd::pmadd(left, right[j], sums[i][j])
                         : simd::padd(simd::pmul(left, right[j]), sums[i][j]);
      }
    }
  }
#pragma GCC unroll 8
  for (int i = 0; i < kRows; ++i) {
    for (int j = 0; j < kPackets; ++j)
      simd::pstoreu(out.data + i * out.row_stride + j * kLanes<T>, sums[i][j]);
  }
}

// The same for all the rows of a product that is `kPackets` wide.
template <bool kFused, int kPackets, typename T>
EIGEN_DONT_INLINE void MultiplyPanel(const Product<T>& p, bool add) {
  int64_t row = 0;
  const auto tile = [&](auto rows) {
    MultiplyTile<kFused, decltype(rows)::value, kPackets>(
        p.depth, From(p.x, row, 0), p.y, From(p.out, row, 0), add);
    row += decltype(rows)::value;
  };
  // Two tiles of four rows hide the latency of a sum, and one of two does not.
  while (p.rows - row >= kTileRows && p.rows - row != 8)
    tile(std::integral_constant<int, kTileRows>());
  while (p.rows - row >= 4) tile(std::integral_constant<int, 4>());
  if (p.rows - row >= 2) tile(std::integral_constant<int, 2>());
  if (p.rows - row == 1) tile(std::integral_constant<int, 1>());
}

// Multiplies a single row from `col` on, in tiles wide enough to keep several
// sums in flight. Returns the first column that is left.
template <bool kFused, int kPackets, typename T>
int64_t MultiplyRow(const Product<T>& p, int64_t col, bool add) {
  constexpr int64_t kCols = kPackets * kLanes<T>;
  for (; p.cols - col >= kCols; col += kCols) {
    MultiplyTile<kFused, 1, kPackets>(p.depth, p.x, From(p.y, 0, col),
                                      From(p.out, 0, col), add);
  }
  return col;
}

// A product of at most `kBlockRows` and `kPanelDepth`.
template <bool kFused, int kPackets, typename T>
void MultiplyBlock(const Product<T>& p, bool y_in_place, bool add) {
  constexpr int64_t kCols = kPackets * kLanes<T>;
  alignas(64) T panel_values[kPanelDepth * kCols];
  alignas(64) T edge_values[kBlockRows * kCols];
  const Matrix<T> panel{panel_values, kCols, 1};
  const Matrix<T> edge{edge_values, kCols, 1};
  const auto multiply = [&](Matrix<const T> y, Matrix<T> out) {
    MultiplyPanel<kFused, kPackets, T>({p.rows, p.depth, kCols, p.x, y, out},
                                       add);
  };

  if (p.cols < kCols) {  // Both are padded with zeros.
    std::fill_n(panel_values, p.depth * kCols, T{0});
    Copy(p.depth, p.cols, p.y, panel);
    if (add) {
      std::fill_n(edge_values, p.rows * kCols, T{0});
      Copy(p.rows, p.cols, ReadOnly(p.out), edge);
    }
    multiply(ReadOnly(panel), edge);
    Copy(p.rows, p.cols, ReadOnly(edge), p.out);
    return;
  }

  const auto panel_at = [&](int64_t col) {
    if (y_in_place) return From(p.y, 0, col);
    Copy(p.depth, kCols, From(p.y, 0, col), panel);
    return ReadOnly(panel);
  };
  // The last tile may overlap the one before. It is computed aside, from sums
  // that have not moved on yet, and both then write the same values.
  const int64_t last = p.cols - kCols;
  const bool ragged = p.cols % kCols != 0;
  if (ragged) {
    if (add) Copy(p.rows, kCols, ReadOnly(From(p.out, 0, last)), edge);
    multiply(panel_at(last), edge);
  }
  int64_t col = 0;
  if (p.rows == 1 && y_in_place) {
    col = MultiplyRow<kFused, 8>(p, col, add);
    col = MultiplyRow<kFused, 4>(p, col, add);
  }
  for (; col <= last; col += kCols)
    multiply(panel_at(col), From(p.out, 0, col));
  if (ragged) Copy(p.rows, kCols, ReadOnly(edge), From(p.out, 0, last));
}

// `out` has contiguous rows, and `x` and `y` any strides. Unless `kFused`, each
// term is rounded before it is added, as every ISA can.
template <bool kFused, typename T>
void MultiplyInOrder(const Product<T>& p, bool add) {
  // Copying `y` pays only if it is read several times and is not in L1 as it
  // is. Read in place, it goes in bands few enough for the CPU to prefetch.
  constexpr int64_t kL1Values = (32 << 10) / sizeof(T);
  const bool in_l1 = p.depth <= kPanelDepth && p.y.row_stride >= 0 &&
                     p.y.row_stride <= kL1Values / 2 / p.depth;
  const bool y_in_place = p.y.col_stride == 1 && (in_l1 || p.rows <= kTileRows);
  const int64_t band = y_in_place && !in_l1 ? 32 : kPanelDepth;
  // A result that fits one register would be padded to a whole tile.
  const auto multiply = p.cols <= kLanes<T>
                            ? MultiplyBlock<kFused, 1, T>
                            : MultiplyBlock<kFused, kTilePackets, T>;
  for (int64_t row = 0; row < p.rows; row += kBlockRows) {
    for (int64_t k = 0; k < p.depth; k += band) {
      multiply(
          {std::min(kBlockRows, p.rows - row), std::min(band, p.depth - k),
           p.cols, From(p.x, row, k), From(p.y, k, 0), From(p.out, row, 0)},
          y_in_place, add || k > 0);
    }
  }
}

}  // namespace sparse_matmul::internal::dense::SM_DENSE_ISA

#endif  // NUMERICS_DENSE_KERNELS_IN_ORDER_H_
