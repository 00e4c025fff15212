#include "numerics/cpu_features.h"

#if defined(__x86_64__)
#include <cpuid.h>
#include <xmmintrin.h>
#endif

namespace sparse_matmul::internal {

#if defined(__x86_64__)

namespace {

// From cpuid itself, since not every compiler's runtime fills in what
// __builtin_cpu_supports reads.
struct Features {
  bool avx2 = false;
  bool avx512 = false;
  bool vnni = false;
  bool vbmi = false;
  bool keeps_its_clock = false;
};

struct Leaf {
  explicit Leaf(unsigned number) {
    __get_cpuid_count(number, 0, &eax, &ebx, &ecx, &edx);
  }

  unsigned eax = 0;
  unsigned ebx = 0;
  unsigned ecx = 0;
  unsigned edx = 0;
};

bool HasAll(unsigned bits, unsigned wanted) {
  return (bits & wanted) == wanted;
}

// The kinds of register that the operating system saves.
unsigned SavedRegisters() {
  unsigned low = 0;
  asm volatile("xgetbv" : "=a"(low) : "c"(0) : "edx");
  return low;
}

Features ReadFeatures() {
  constexpr unsigned kAvxRegisters = 0x06;
  constexpr unsigned kAvx512Registers = 0xE6;
  const Leaf basic(1);
  const Leaf extended(7);
  Features has;
  has.avx2 = HasAll(basic.ecx, bit_OSXSAVE | bit_AVX | bit_FMA | bit_F16C) &&
             HasAll(extended.ebx, bit_AVX2) &&
             HasAll(SavedRegisters(), kAvxRegisters);
  has.avx512 =
      has.avx2 &&
      HasAll(extended.ebx, bit_AVX512F | bit_AVX512BW | bit_AVX512VL) &&
      HasAll(SavedRegisters(), kAvx512Registers);
  has.vnni = has.avx512 && HasAll(extended.ecx, bit_AVX512VNNI);
  has.vbmi = has.avx512 && HasAll(extended.ecx, bit_AVX512VBMI);
  has.keeps_its_clock = has.vnni && HasAll(extended.ecx, bit_AVX512VBMI2);
  return has;
}

const Features& Cpu() {
  static const Features kFeatures = ReadFeatures();
  return kFeatures;
}

}  // namespace

bool CpuHasAvx2() { return Cpu().avx2; }
bool CpuHasAvx512() { return Cpu().avx512; }
bool CpuHasAvx512Vnni() { return Cpu().vnni; }
bool CpuHasAvx512Vbmi() { return Cpu().vbmi; }
bool CpuPrefersAvx512() { return Cpu().keeps_its_clock; }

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

#elif defined(__aarch64__) || (defined(__arm__) && defined(__ARM_FP))

namespace {

// The control register with flush-to-zero set, and all else at its default.
constexpr uint64_t kOurMode = uint64_t{1} << 24;

#ifdef __aarch64__
uint64_t FloatMode() {
  uint64_t mode = 0;
  asm volatile("mrs %0, fpcr" : "=r"(mode));
  return mode;
}

void SetFloatMode(uint64_t mode) {
  asm volatile("msr fpcr, %0" : : "r"(mode) : "memory");
}
#else
// Here the register also holds the flags of results.
constexpr uint32_t kModeBits = 0x07F79F00;

uint32_t ModeAndFlags() {
  uint32_t bits = 0;
  asm volatile("vmrs %0, fpscr" : "=r"(bits));
  return bits;
}

uint64_t FloatMode() { return ModeAndFlags() & kModeBits; }

void SetFloatMode(uint64_t mode) {
  const auto bits = static_cast<uint32_t>((ModeAndFlags() & ~kModeBits) | mode);
  asm volatile("vmsr fpscr, %0" : : "r"(bits) : "memory");
}
#endif

}  // namespace

// Writing the register drains the pipeline, and audio hosts have often set it.
ScopedFloatMode::ScopedFloatMode() : callers_mode_(FloatMode()) {
  if (callers_mode_ != kOurMode) SetFloatMode(kOurMode);
}

ScopedFloatMode::~ScopedFloatMode() {
  if (callers_mode_ != kOurMode) SetFloatMode(callers_mode_);
}

#else

// WebAssembly has no mode, and other CPUs run in the caller's.
ScopedFloatMode::ScopedFloatMode() : callers_mode_(0) {}
ScopedFloatMode::~ScopedFloatMode() = default;

#endif

}  // namespace sparse_matmul::internal
