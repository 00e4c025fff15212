// One matrix product on one thread, as each ISA provides it.
//
// The types here have no functions: this header is compiled for every ISA, and
// the linker would keep any one copy of them.

#ifndef NUMERICS_DENSE_KERNELS_TABLE_H_
#define NUMERICS_DENSE_KERNELS_TABLE_H_

#include <cstdint>

namespace sparse_matmul::internal::dense {

// Element (i, j) is `data[i * row_stride + j * col_stride]`.
template <typename T>
struct Matrix {
  T* data;
  int64_t row_stride;
  int64_t col_stride;
};

// out = x y. No size is zero, and `out` overlaps nothing.
template <typename T>
struct Product {
  int64_t rows;
  int64_t depth;
  int64_t cols;
  Matrix<const T> x;  // [rows, depth]
  Matrix<const T> y;  // [depth, cols]
  Matrix<T> out;      // [rows, cols]
};

// `reproducible` is that of MatMulOptions.
template <typename T>
using Kernel = void (*)(const Product<T>& product, bool reproducible);

struct Kernels {
  Kernel<uint16_t> float16;  // On the stored bits.
  Kernel<float> float32;
  Kernel<double> float64;
};

// For what the compiler targets anyway: SSE2 on x86-64, and NEON on ARM64.
namespace baseline {
extern const Kernels kKernels;
}  // namespace baseline

// Only x86-64 has these.
namespace avx2 {
extern const Kernels kKernels;
}  // namespace avx2
namespace avx512 {
extern const Kernels kKernels;
}  // namespace avx512

}  // namespace sparse_matmul::internal::dense

#endif  // NUMERICS_DENSE_KERNELS_TABLE_H_
