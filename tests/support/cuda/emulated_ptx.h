// The instructions of numerics/cuda/kernel/ptx.h, for threads of `RunGrid`.
// Each faults where the PTX manual leaves the outcome undefined.

#ifndef TESTS_SUPPORT_CUDA_EMULATED_PTX_H_
#define TESTS_SUPPORT_CUDA_EMULATED_PTX_H_

#include <cstdint>

#include "absl/base/casts.h"
#include "numerics/cuda/kernel/prelude.h"
#include "sparse_matmul/numerics/tensor.h"

namespace sparse_matmul::internal::emulation {

struct EmulatedPtx {
  using Quad = cuda::Quad;

  static int Thread();
  static uint32_t Block();
  static uint32_t SharedBase();

  static void SyncBlock();
  static void SyncCluster();
  static void MeetCluster();
  static void WaitForPreviousKernel();
  static void LetNextKernelStart() {}

  // A copy arrives as late as it may: when its thread waits for it.
  static void CopyChunk(uint32_t to, uint64_t from, bool exists = true);
  static void CopyWord(uint32_t to, uint64_t from);
  static void CommitCopies();
  template <int kGroups>
  static void WaitForCopies() {
    WaitForAllBut(kGroups);
  }
  static void Prefetch(uint64_t from, int bytes);

  static Quad LoadConstants(uint64_t from);
  static uint32_t LoadByte(uint64_t from);
  static uint32_t LoadWord(uint64_t from);
  static void StoreHalf(uint64_t to, uint16_t half);
  static void StoreWord(uint64_t to, uint32_t word);
  static void StorePair(uint64_t to, uint32_t low, uint32_t high);
  static void StoreQuad(uint64_t to, const Quad& quad);

  static uint32_t LoadShared(uint32_t from);
  static Quad LoadSharedQuad(uint32_t from);
  static Quad LoadClusterQuad(uint32_t from, int rank);
  static void StoreShared(uint32_t to, uint32_t word);

  static Quad LoadMatrices(uint32_t row);
  template <DType kType, int kSelector>
  static void SparseMma(const Quad& a, const Quad& b, uint32_t metadata,
                        Quad& sums) {
    sums = Mma(kType, kSelector, a, b, metadata, sums);
  }

  static float Float(uint32_t bits) { return absl::bit_cast<float>(bits); }
  static uint32_t Bits(float value) { return absl::bit_cast<uint32_t>(value); }
  static float Add(float a, float b) { return a + b; }
  static float Multiply(float a, float b) { return a * b; }
  static uint16_t ToFloat16(float value);
  static uint16_t ToBfloat16(float value);

 private:
  static void WaitForAllBut(int groups);
  static Quad Mma(DType type, int selector, const Quad& a, const Quad& b,
                  uint32_t metadata, const Quad& c);
};

}  // namespace sparse_matmul::internal::emulation

#endif  // TESTS_SUPPORT_CUDA_EMULATED_PTX_H_
