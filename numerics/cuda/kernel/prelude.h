// Lets the kernels' source compile both for a GPU and, in tests, for the CPU.
//
// It reaches the machine only through its template argument `Ptx`, which ptx.h
// specifies. Addresses are integers: an Address in global memory, and a
// uint32_t in shared memory.

#ifndef NUMERICS_CUDA_KERNEL_PRELUDE_H_
#define NUMERICS_CUDA_KERNEL_PRELUDE_H_

#include <cstdint>

#ifdef __CUDACC__
#define SM_DEVICE __device__ __forceinline__
// An array stays in registers only if every index is a constant.
#define SM_UNROLL _Pragma("unroll")
#define SM_NO_UNROLL _Pragma("unroll 1")
#else
#define SM_DEVICE inline
#define SM_UNROLL
#define SM_NO_UNROLL
#endif

namespace sparse_matmul::internal::cuda {

// Four registers: a lane's part of an operand of mma.sp, or 16 bytes of memory.
struct Quad {
  uint32_t r[4];
};

}  // namespace sparse_matmul::internal::cuda

#endif  // NUMERICS_CUDA_KERNEL_PRELUDE_H_
