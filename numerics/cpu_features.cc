#include "numerics/cpu_features.h"

#if defined(__x86_64__)
#include <cpuid.h>
#include <xmmintrin.h>
#endif

namespace sparse_matmul::internal {

#if defined(__x86_64__)

bool CpuHasAvx2() {
  __builtin_cpu_init();  // We may be called from a static initialiser.
  if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma")) {
    return false;
  }
  unsigned eax = 0;
  unsigned ebx = 0;
  unsigned ecx = 0;
  unsigned edx = 0;
  return __get_cpuid(1, &eax, &ebx, &ecx, &edx) != 0 && (ecx & bit_F16C) != 0;
}

// The compiler's runtime reports these only if XCR0 shows that the operating
// system saves the mask registers and all of the wide ones.
bool CpuHasAvx512() {
  return CpuHasAvx2() && __builtin_cpu_supports("avx512f") &&
         __builtin_cpu_supports("avx512bw") &&
         __builtin_cpu_supports("avx512vl");
}

bool CpuHasAvx512Vnni() {
  return CpuHasAvx512() && __builtin_cpu_supports("avx512vnni");
}

bool CpuPrefersAvx512() {
  return CpuHasAvx512Vnni() &&
         (__builtin_cpu_is("icelake-server") || __builtin_cpu_is("amd"));
}

ScopedFloatMode::ScopedFloatMode() : callers_mode_(_mm_getcsr()) {
  constexpr unsigned kDenormalsAreZero = 0x0040;
  // The caller's sticky flags stay set: clearing and raising them again at each
  // step would stall the pipeline.
  _mm_setcsr(_MM_FLUSH_ZERO_ON | kDenormalsAreZero | _MM_MASK_MASK |
             (callers_mode_ & _MM_EXCEPT_MASK));
}

ScopedFloatMode::~ScopedFloatMode() {
  _mm_setcsr(static_cast<unsigned>(callers_mode_));
}

#elif defined(__aarch64__)

namespace {

// The control register with flush-to-zero set, and all else at its default.
constexpr uint64_t kOurMode = uint64_t{1} << 24;

uint64_t FloatMode() {
  uint64_t mode = 0;
  asm volatile("mrs %0, fpcr" : "=r"(mode));
  return mode;
}

void SetFloatMode(uint64_t mode) {
  asm volatile("msr fpcr, %0" : : "r"(mode) : "memory");
}

}  // namespace

// Writing the register drains the pipeline, and audio hosts have often set it.
ScopedFloatMode::ScopedFloatMode() : callers_mode_(FloatMode()) {
  if (callers_mode_ != kOurMode) SetFloatMode(kOurMode);
}

ScopedFloatMode::~ScopedFloatMode() {
  if (callers_mode_ != kOurMode) SetFloatMode(callers_mode_);
}

#else

bool CpuHasAvx2() { return false; }
bool CpuHasAvx512() { return false; }
bool CpuHasAvx512Vnni() { return false; }
bool CpuPrefersAvx512() { return false; }

// Other CPUs run in the caller's mode.
ScopedFloatMode::ScopedFloatMode() : callers_mode_(0) {}
ScopedFloatMode::~ScopedFloatMode() = default;

#endif

}  // namespace sparse_matmul::internal
