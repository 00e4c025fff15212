// Repeats a check with each kernel table.

#ifndef TESTS_SUPPORT_ISAS_H_
#define TESTS_SUPPORT_ISAS_H_

#include <functional>
#include <vector>

#include "numerics/kernels/kernel_table.h"

namespace csrblocksparse::test {

// WebAssembly has one floating-point mode, which keeps denormals.
#ifdef __wasm__
inline constexpr bool kHasFloatMode = false;
#else
inline constexpr bool kHasFloatMode = true;
#endif

struct UnlistedIsa {
  const char* description;
  const sparse_matmul::internal::KernelTable* kernels;
};

// The forms of the AVX-512 kernels that `UsableIsas` does not reach on this
// CPU, but that it can run or emulate.
std::vector<UnlistedIsa> UnlistedIsas();

// Calls `check` with each usable or unlisted ISA, and names it in any failure.
// Layers and gates keep the ISA that they were made with, so make them inside.
void ForEachIsa(const std::function<void()>& check);

}  // namespace csrblocksparse::test

#endif  // TESTS_SUPPORT_ISAS_H_
