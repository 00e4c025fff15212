// A set of CPUs, numbered as the operating system numbers them.

#ifndef SPARSE_MATMUL_INTERNAL_CPU_SET_H_
#define SPARSE_MATMUL_INTERNAL_CPU_SET_H_

#include <array>
#include <cstdint>

namespace sparse_matmul::internal {

// One bit for each CPU.
using CpuSet = std::array<uint64_t, 16>;

}  // namespace sparse_matmul::internal

#endif  // SPARSE_MATMUL_INTERNAL_CPU_SET_H_
