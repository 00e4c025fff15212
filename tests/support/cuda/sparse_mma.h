// mma.sp::ordered_metadata, as the PTX manual's "Matrix fragments for
// multiply-accumulate operation with sparse matrix A" describes it. It shares
// no arithmetic with the kernels or the packer, which it is there to check.

#ifndef TESTS_SUPPORT_CUDA_SPARSE_MMA_H_
#define TESTS_SUPPORT_CUDA_SPARSE_MMA_H_

#include <array>
#include <cstdint>

#include "sparse_matmul/numerics/tensor.h"

namespace sparse_matmul::internal::emulation {

// One lane's registers.
struct MmaOperands {
  std::array<uint32_t, 4> a;
  std::array<uint32_t, 4> b;
  // Both C and D.
  std::array<uint32_t, 4> c;
  uint32_t metadata;
};

using WarpOperands = std::array<MmaOperands, 32>;

// m16n8k64 for int8, and m16n8k32 for the 16-bit types. Returns false where the
// manual leaves the result undefined, for the selector or for the metadata.
bool RunSparseMma(DType type, int selector, WarpOperands& warp);

}  // namespace sparse_matmul::internal::emulation

#endif  // TESTS_SUPPORT_CUDA_SPARSE_MMA_H_
