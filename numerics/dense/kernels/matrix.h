// Views of strided matrices, and copies between them. Part of kernels.cc.

#ifndef NUMERICS_DENSE_KERNELS_MATRIX_H_
#define NUMERICS_DENSE_KERNELS_MATRIX_H_

#include <cstdint>
#include <type_traits>

#include "Eigen/Core"
#include "numerics/dense/kernels/table.h"

namespace sparse_matmul::internal::dense::SM_DENSE_ISA {

// Eigen's vector registers, and the operations on them.
namespace simd = Eigen::internal;
template <typename T>
using Packet = typename simd::packet_traits<T>::type;
template <typename T>
inline constexpr int kLanes = simd::packet_traits<T>::size;

// The part of `matrix` that starts at an element.
template <typename T>
Matrix<T> From(Matrix<T> matrix, int64_t row, int64_t col) {
  matrix.data += row * matrix.row_stride + col * matrix.col_stride;
  return matrix;
}

template <typename T>
Matrix<T> Transposed(Matrix<T> matrix) {
  return {matrix.data, matrix.col_stride, matrix.row_stride};
}

template <typename T>
Matrix<const T> ReadOnly(Matrix<T> matrix) {
  return {matrix.data, matrix.row_stride, matrix.col_stride};
}

// Copies one element. A uint16_t holds the bits of a float16.
template <typename T>
void Assign(T from, T& to) {
  to = from;
}
inline void Assign(uint16_t from, float& to) {
  to = static_cast<float>(Eigen::numext::bit_cast<Eigen::half>(from));
}
inline void Assign(float from, uint16_t& to) {
  to = Eigen::numext::bit_cast<uint16_t>(Eigen::half(from));
}

// The same for adjacent elements, as many as fill a register.
template <typename T>
void AssignPacket(const T* from, T* to) {
  simd::pstoreu(to, simd::ploadu<Packet<T>>(from));
}
template <typename Source, typename Target>
void AssignPacket(const Source* from, Target* to) {
#ifdef EIGEN_VECTORIZE_AVX
  using Halves = Packet<Eigen::half>;
  if constexpr (std::is_same_v<Target, float>) {
    const auto* halves = reinterpret_cast<const Eigen::half*>(from);
    simd::pstoreu(to, simd::half2float(simd::ploadu<Halves>(halves)));
  } else {
    simd::pstoreu(reinterpret_cast<Eigen::half*>(to),
                  simd::float2half(simd::ploadu<Packet<float>>(from)));
  }
#else
  for (int i = 0; i < kLanes<float>; ++i) Assign(from[i], to[i]);
#endif
}

// Copies a square of `kLanes` columns, each contiguous, into contiguous rows.
template <typename T>
void TransposeSquare(Matrix<const T> from, Matrix<T> to) {
  simd::PacketBlock<Packet<T>> square;
  for (int i = 0; i < kLanes<T>; ++i)
    square.packet[i] = simd::ploadu<Packet<T>>(from.data + i * from.col_stride);
  simd::ptranspose(square);
  for (int i = 0; i < kLanes<T>; ++i)
    simd::pstoreu(to.data + i * to.row_stride, square.packet[i]);
}

// Takes any strides, and is fastest if the rows of `to` are contiguous.
template <typename Source, typename Target>
void Copy(int64_t rows, int64_t cols, Matrix<const Source> from,
          Matrix<Target> to) {
  constexpr bool kConverts = !std::is_same_v<Source, Target>;
  constexpr int kStep = kLanes<std::conditional_t<kConverts, float, Target>>;
  // The corner that is copied a register at a time.
  int64_t done_rows = 0;
  const int64_t done_cols = to.col_stride == 1 ? cols / kStep * kStep : 0;
  if (from.col_stride == 1) {
    done_rows = rows;
    for (int64_t i = 0; i < rows; ++i) {
      for (int64_t j = 0; j < done_cols; j += kStep) {
        AssignPacket(from.data + i * from.row_stride + j,
                     to.data + i * to.row_stride + j);
      }
    }
  } else if constexpr (!kConverts) {
    if (from.row_stride == 1) done_rows = rows / kStep * kStep;
    for (int64_t j = 0; j < done_cols; j += kStep) {
      for (int64_t i = 0; i < done_rows; i += kStep)
        TransposeSquare(From(from, i, j), From(to, i, j));
    }
  }
  for (int64_t i = done_cols == cols ? done_rows : 0; i < rows; ++i) {
    for (int64_t j = i < done_rows ? done_cols : 0; j < cols; ++j)
      Assign(*From(from, i, j).data, *From(to, i, j).data);
  }
}

}  // namespace sparse_matmul::internal::dense::SM_DENSE_ISA

#endif  // NUMERICS_DENSE_KERNELS_MATRIX_H_
