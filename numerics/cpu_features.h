// What the CPU can do, and the floating-point mode that it runs in.

#ifndef NUMERICS_CPU_FEATURES_H_
#define NUMERICS_CPU_FEATURES_H_

#include <cstdint>

namespace sparse_matmul::internal {

#ifdef __x86_64__
// AVX2 with FMA and F16C, and an operating system that saves its registers.
bool CpuHasAvx2();

// The same, with AVX-512 F, BW and VL; and with VNNI or VBMI as well.
bool CpuHasAvx512();
bool CpuHasAvx512Vnni();
bool CpuHasAvx512Vbmi();

// Whether AVX-512 pays. It lowers the clock of Intel's CPUs from before Ice
// Lake, which are those that lack VBMI2.
bool CpuPrefersAvx512();
#endif

// While it lives, this thread rounds to nearest, traps on nothing and treats
// denormals as zero. A decaying state passes through denormals, which some CPUs
// handle a hundred times more slowly.
class ScopedFloatMode {
 public:
  ScopedFloatMode();
  ScopedFloatMode(const ScopedFloatMode&) = delete;
  ScopedFloatMode& operator=(const ScopedFloatMode&) = delete;
  ~ScopedFloatMode();

 private:
  [[maybe_unused]] uint64_t callers_mode_;
};

}  // namespace sparse_matmul::internal

#endif  // NUMERICS_CPU_FEATURES_H_
