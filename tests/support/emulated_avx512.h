// The AVX-512 kernels, compiled over SIMDe so that AVX2 can run them. They
// exist only where the build defines SPARSE_MATMUL_HAS_SIMDE.

#ifndef TESTS_SUPPORT_EMULATED_AVX512_H_
#define TESTS_SUPPORT_EMULATED_AVX512_H_

#include "numerics/kernels/kernel_table.h"

namespace sparse_matmul::internal {

// Call these only if the CPU has AVX2.
const KernelTable& EmulatedAvx512Kernels();
const KernelTable& EmulatedAvx512VnniKernels();

}  // namespace sparse_matmul::internal

#endif  // TESTS_SUPPORT_EMULATED_AVX512_H_
