#include "numerics/cpu_features.h"
#include "numerics/kernels/generic/prelude.h"

#ifdef __x86_64__

#include <immintrin.h>

#ifdef __clang__
#pragma clang attribute push(                                           \
    __attribute__((                                                     \
        target("avx2,fma,f16c,avx512f,avx512bw,avx512vl,avx512vnni"))), \
    apply_to = function)
#else
#pragma GCC push_options
#pragma GCC target("avx2,fma,f16c,avx512f,avx512bw,avx512vl,avx512vnni")
#endif

#include "numerics/kernels/avx512/wide_products.h"

namespace sparse_matmul::internal {
namespace {

struct Build {
  static constexpr bool kVnni = true;
  static constexpr bool kEmulated = false;
};

}  // namespace

const KernelTable& Avx512VnniKernels() {
  static const KernelTable kTable =
      WithWideIntegers<Build>(Avx512Kernels(), CpuHasAvx512Vbmi());
  return kTable;
}

}  // namespace sparse_matmul::internal

#ifdef __clang__
#pragma clang attribute pop
#else
#pragma GCC pop_options
#endif

#endif  // __x86_64__
