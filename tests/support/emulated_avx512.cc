#include "tests/support/emulated_avx512.h"

#ifdef SPARSE_MATMUL_HAS_SIMDE

// Inlining every emulated intrinsic would take minutes.
#ifndef SPARSE_MATMUL_COMPACT_KERNELS
#define SPARSE_MATMUL_COMPACT_KERNELS
#endif

#include <immintrin.h>

// SIMDe includes these, which must come before the change of target.
#include <cfenv>
#include <cmath>

#include "numerics/kernels/generic/prelude.h"

#ifdef __clang__
#pragma clang attribute push(__attribute__((target("avx2,fma,f16c"))), \
                             apply_to = function)
#else
#pragma GCC push_options
#pragma GCC target("avx2,fma,f16c")
#endif

#define SIMDE_X86_AVX2_NATIVE
#define SIMDE_X86_FMA_NATIVE
#define SIMDE_X86_AVX512F_ENABLE_NATIVE_ALIASES
#define SIMDE_X86_AVX512BW_ENABLE_NATIVE_ALIASES
#define SIMDE_X86_AVX512VBMI_ENABLE_NATIVE_ALIASES
#define SIMDE_X86_AVX512VNNI_ENABLE_NATIVE_ALIASES
#include <simde/x86/avx512/blend.h>
#include <simde/x86/avx512/broadcast.h>
#include <simde/x86/avx512/cvt.h>
#include <simde/x86/avx512/cvts.h>
#include <simde/x86/avx512/dpbusd.h>
#include <simde/x86/avx512/dpwssd.h>
#include <simde/x86/avx512/fmadd.h>
#include <simde/x86/avx512/madd.h>
#include <simde/x86/avx512/maddubs.h>
#include <simde/x86/avx512/max.h>
#include <simde/x86/avx512/min.h>
#include <simde/x86/avx512/permutexvar.h>
#include <simde/x86/avx512/rorv.h>
#include <simde/x86/avx512/set1.h>
#include <simde/x86/avx512/shuffle.h>
#include <simde/x86/avx512/sqrt.h>

#include "numerics/kernels/avx512/wide_products.h"

namespace sparse_matmul::internal {
namespace {

template <bool kHasVnni>
struct Build {
  static constexpr bool kVnni = kHasVnni;
  static constexpr bool kEmulated = true;
};

}  // namespace

const KernelTable& EmulatedAvx512Kernels() {
  static const KernelTable kTable = WithWideIntegers<Build<false>>(
      WithWideFloats<Build<false>>(Avx2Kernels()));
  return kTable;
}

const KernelTable& EmulatedAvx512VnniKernels() {
  static const KernelTable kTable =
      WithWideIntegers<Build<true>>(EmulatedAvx512Kernels(), /*has_vbmi=*/true);
  return kTable;
}

}  // namespace sparse_matmul::internal

#ifdef __clang__
#pragma clang attribute pop
#else
#pragma GCC pop_options
#endif

#endif  // SPARSE_MATMUL_HAS_SIMDE
