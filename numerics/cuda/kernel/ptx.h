// The instructions that the kernels use, on a real GPU. Only nvcc compiles
// this. Every address must be aligned to the size of its access.

#ifndef NUMERICS_CUDA_KERNEL_PTX_H_
#define NUMERICS_CUDA_KERNEL_PTX_H_

#include <cstdint>

#include "numerics/cuda/kernel/prelude.h"
#include "numerics/cuda/launch.h"

#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ < 800
#error "mma.sp needs sm_80: remove older ones from CMAKE_CUDA_ARCHITECTURES"
#endif

// Before sm_90 the host launches no clusters and overlaps no kernels.
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 900
#define SM_ASM_FROM_SM90(...) asm volatile(__VA_ARGS__)
#else
#define SM_ASM_FROM_SM90(...)
#endif

#define SM_SPARSE_MMA(shape_and_types)                                     \
  asm volatile(                                                            \
      "mma.sp::ordered_metadata.sync.aligned." shape_and_types             \
      " {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9, %10, %11},"           \
      " {%0, %1, %2, %3}, %12, %13;"                                       \
      : "+r"(sums.r[0]), "+r"(sums.r[1]), "+r"(sums.r[2]), "+r"(sums.r[3]) \
      : "r"(a.r[0]), "r"(a.r[1]), "r"(a.r[2]), "r"(a.r[3]), "r"(b.r[0]),   \
        "r"(b.r[1]), "r"(b.r[2]), "r"(b.r[3]), "r"(metadata), "n"(kSelector))

namespace sparse_matmul::internal::cuda {

struct Ptx {
  // The remainder tells the compiler its range.
  static SM_DEVICE int Thread() { return threadIdx.x % kBlockThreads; }
  static SM_DEVICE uint32_t Block() { return blockIdx.x; }

  static SM_DEVICE uint32_t SharedBase() {
    extern __shared__ __align__(128) uint8_t shared[];
    return __cvta_generic_to_shared(shared);
  }

  // Barriers. The first two also order memory.

  static SM_DEVICE void SyncBlock() { __syncthreads(); }

  static SM_DEVICE void SyncCluster() {
    SM_ASM_FROM_SM90("barrier.cluster.arrive; barrier.cluster.wait;" ::
                         : "memory");
  }

  static SM_DEVICE void MeetCluster() {
    SM_ASM_FROM_SM90("barrier.cluster.arrive.relaxed; barrier.cluster.wait;" ::
                         : "memory");
  }

  // Returns once the stream's earlier work has ended, and its writes show.
  static SM_DEVICE void WaitForPreviousKernel() {
    SM_ASM_FROM_SM90("griddepcontrol.wait;" ::: "memory");
  }

  // Affects only a kernel that was launched to overlap, and so waits itself.
  static SM_DEVICE void LetNextKernelStart() {
    SM_ASM_FROM_SM90("griddepcontrol.launch_dependents;");
  }

  // Copies from global to shared memory, which arrive in the background.

  // Goes round the L1 cache.
  static SM_DEVICE void CopyChunk(uint32_t to, Address from) {
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(to),
                 "l"(from)
                 : "memory");
  }

  // Unless the source `exists`, reads nothing and writes zeros.
  static SM_DEVICE void CopyChunk(uint32_t to, Address from, bool exists) {
    asm volatile(
        "{ .reg .pred ignore;"
        "  setp.eq.b32 ignore, %2, 0;"
        "  cp.async.cg.shared.global [%0], [%1], 16, ignore; }" ::"r"(to),
        "l"(from), "r"(static_cast<int>(exists))
        : "memory");
  }

  static SM_DEVICE void CopyWord(uint32_t to, Address from) {
    asm volatile("cp.async.ca.shared.global [%0], [%1], 4;" ::"r"(to), "l"(from)
                 : "memory");
  }

  // Makes a group of the thread's copies since the last call.
  static SM_DEVICE void CommitCopies() {
    asm volatile("cp.async.commit_group;" ::: "memory");
  }

  // Waits for all of the thread's groups but the latest `kGroups`.
  template <int kGroups>
  static SM_DEVICE void WaitForCopies() {
    asm volatile("cp.async.wait_group %0;" ::"n"(kGroups) : "memory");
  }

  // A hint to fetch whole chunks into the L2 cache.
  static SM_DEVICE void Prefetch([[maybe_unused]] Address from,
                                 [[maybe_unused]] int bytes) {
    SM_ASM_FROM_SM90("cp.async.bulk.prefetch.L2.global [%0], %1;" ::"l"(from),
                     "r"(bytes));
  }

  // Global memory.

  // For memory that no kernel writes.
  static SM_DEVICE Quad LoadConstants(Address from) {
    Quad quad;
    asm volatile("ld.global.nc.v4.b32 {%0, %1, %2, %3}, [%4];"
                 : "=r"(quad.r[0]), "=r"(quad.r[1]), "=r"(quad.r[2]),
                   "=r"(quad.r[3])
                 : "l"(from));
    return quad;
  }

  static SM_DEVICE uint32_t LoadByte(Address from) {
    uint32_t byte;
    asm volatile("ld.global.u8 %0, [%1];" : "=r"(byte) : "l"(from) : "memory");
    return byte;
  }

  static SM_DEVICE uint32_t LoadWord(Address from) {
    uint32_t word;
    asm volatile("ld.global.b32 %0, [%1];" : "=r"(word) : "l"(from) : "memory");
    return word;
  }

  static SM_DEVICE void StoreHalf(Address to, uint16_t half) {
    asm volatile("st.global.b16 [%0], %1;" ::"l"(to), "h"(half) : "memory");
  }

  static SM_DEVICE void StoreWord(Address to, uint32_t word) {
    asm volatile("st.global.b32 [%0], %1;" ::"l"(to), "r"(word) : "memory");
  }

  static SM_DEVICE void StorePair(Address to, uint32_t low, uint32_t high) {
    asm volatile("st.global.v2.b32 [%0], {%1, %2};" ::"l"(to), "r"(low),
                 "r"(high)
                 : "memory");
  }

  static SM_DEVICE void StoreQuad(Address to, const Quad& quad) {
    asm volatile("st.global.v4.b32 [%0], {%1, %2, %3, %4};" ::"l"(to),
                 "r"(quad.r[0]), "r"(quad.r[1]), "r"(quad.r[2]), "r"(quad.r[3])
                 : "memory");
  }

  // Shared memory.

  static SM_DEVICE uint32_t LoadShared(uint32_t from) {
    uint32_t word;
    asm volatile("ld.shared.b32 %0, [%1];" : "=r"(word) : "r"(from) : "memory");
    return word;
  }

  static SM_DEVICE Quad LoadSharedQuad(uint32_t from) {
    Quad quad;
    asm volatile("ld.shared.v4.b32 {%0, %1, %2, %3}, [%4];"
                 : "=r"(quad.r[0]), "=r"(quad.r[1]), "=r"(quad.r[2]),
                   "=r"(quad.r[3])
                 : "r"(from)
                 : "memory");
    return quad;
  }

  // From the cluster's block number `rank`.
  static SM_DEVICE Quad LoadClusterQuad([[maybe_unused]] uint32_t from,
                                        [[maybe_unused]] int rank) {
    Quad quad = {};
    SM_ASM_FROM_SM90(
        "{ .reg .b32 remote;"
        "  mapa.shared::cluster.u32 remote, %4, %5;"
        "  ld.shared::cluster.v4.b32 {%0, %1, %2, %3}, [remote]; }"
        : "=r"(quad.r[0]), "=r"(quad.r[1]), "=r"(quad.r[2]), "=r"(quad.r[3])
        : "r"(from), "r"(rank)
        : "memory");
    return quad;
  }

  static SM_DEVICE void StoreShared(uint32_t to, uint32_t word) {
    asm volatile("st.shared.b32 [%0], %1;" ::"r"(to), "r"(word) : "memory");
  }

  // Instructions that a warp's lanes run together.

  // Each lane names one row of one of four 8x8 matrices of 16-bit elements.
  static SM_DEVICE Quad LoadMatrices(uint32_t row) {
    Quad quad;
    asm volatile(
        "ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
        : "=r"(quad.r[0]), "=r"(quad.r[1]), "=r"(quad.r[2]), "=r"(quad.r[3])
        : "r"(row)
        : "memory");
    return quad;
  }

  template <DType kType, int kSelector>
  static SM_DEVICE void SparseMma(const Quad& a, const Quad& b,
                                  uint32_t metadata, Quad& sums) {
    if constexpr (kType == DType::kInt8) {
      SM_SPARSE_MMA("m16n8k64.row.col.s32.s8.s8.s32");
    } else if constexpr (kType == DType::kFloat16) {
      SM_SPARSE_MMA("m16n8k32.row.col.f32.f16.f16.f32");
    } else {
      SM_SPARSE_MMA("m16n8k32.row.col.f32.bf16.bf16.f32");
    }
  }

  // Floats. Each operation rounds to nearest even, and none is ever fused.

  static SM_DEVICE float Float(uint32_t bits) { return __uint_as_float(bits); }
  static SM_DEVICE uint32_t Bits(float value) { return __float_as_uint(value); }
  static SM_DEVICE float Add(float a, float b) { return __fadd_rn(a, b); }
  static SM_DEVICE float Multiply(float a, float b) { return __fmul_rn(a, b); }

  static SM_DEVICE uint16_t ToFloat16(float value) {
    uint16_t bits;
    asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(value));
    return bits;
  }

  static SM_DEVICE uint16_t ToBfloat16(float value) {
    uint16_t bits;
    asm("cvt.rn.bf16.f32 %0, %1;" : "=h"(bits) : "f"(value));
    return bits;
  }
};

}  // namespace sparse_matmul::internal::cuda

#undef SM_ASM_FROM_SM90
#undef SM_SPARSE_MMA

#endif  // NUMERICS_CUDA_KERNEL_PTX_H_
