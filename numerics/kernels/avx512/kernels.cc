#include "numerics/kernels/generic/prelude.h"

#ifdef __x86_64__

#include <immintrin.h>

#ifdef __clang__
#pragma clang attribute push(                                           \
    __attribute__((target("avx2,fma,f16c,avx512f,avx512bw,avx512vl"))), \
    apply_to = function)
#else
#pragma GCC push_options
#pragma GCC target("avx2,fma,f16c,avx512f,avx512bw,avx512vl")
#endif

#include "numerics/kernels/avx512/wide_products.h"

namespace sparse_matmul::internal {
namespace {

struct Build {
  static constexpr bool kVnni = false;
  static constexpr bool kEmulated = false;
};

}  // namespace

const KernelTable& Avx512Kernels() {
  static const KernelTable kTable =
      WithWideIntegers<Build>(WithWideFloats<Build>(Avx2Kernels()));
  return kTable;
}

}  // namespace sparse_matmul::internal

#ifdef __clang__
#pragma clang attribute pop
#else
#pragma GCC pop_options
#endif

#endif  // __x86_64__
