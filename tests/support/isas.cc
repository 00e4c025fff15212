#include "tests/support/isas.h"

#include <string>
#include <vector>

#include "gtest/gtest.h"
#include "numerics/cpu_features.h"
#include "numerics/kernels/kernel_table.h"
#include "sparse_matmul/isa.h"
#include "tests/support/emulated_avx512.h"

namespace csrblocksparse::test {

namespace internal = sparse_matmul::internal;

std::vector<UnlistedIsa> UnlistedIsas() {
  std::vector<UnlistedIsa> isas;
#ifdef __wasm_simd128__
  isas.push_back({"scalar", &internal::ScalarKernels()});
#endif
#ifdef __x86_64__
  if (internal::CpuHasAvx512Vnni()) {
    isas.push_back({"avx512 without VNNI", &internal::Avx512Kernels()});
    return isas;
  }
#endif
#ifdef SPARSE_MATMUL_HAS_SIMDE
  if (!internal::CpuHasAvx2()) return isas;
  if (!internal::CpuHasAvx512()) {
    isas.push_back({"emulated avx512", &internal::EmulatedAvx512Kernels()});
  }
  isas.push_back(
      {"emulated avx512 with VNNI", &internal::EmulatedAvx512VnniKernels()});
#endif
  return isas;
}

void ForEachIsa(const std::function<void()>& check) {
  const auto before = internal::ActiveKernels();
  ASSERT_TRUE(before.ok()) << before.status();
  for (const std::string& isa : sparse_matmul::UsableIsas()) {
    SCOPED_TRACE(isa);
    ASSERT_TRUE(sparse_matmul::ForceIsa(isa).ok());
    check();
  }
  for (const UnlistedIsa& isa : UnlistedIsas()) {
    SCOPED_TRACE(isa.description);
    internal::ForceKernels(*isa.kernels);
    check();
  }
  internal::ForceKernels(**before);
}

}  // namespace csrblocksparse::test
