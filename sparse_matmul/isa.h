// Which instruction set the kernels use.
//
// By default it is the fastest known for the CPU. The environment variable
// SPARSE_MATMUL_ISA, read once, forces one by name.

#ifndef SPARSE_MATMUL_ISA_H_
#define SPARSE_MATMUL_ISA_H_

#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "sparse_matmul/export.h"

namespace sparse_matmul {

// The names that work on this CPU: the default first, and "scalar" last.
// WebAssembly has only "simd128".
SPARSE_MATMUL_EXPORT std::vector<std::string> UsableIsas();

// The one in use, or an error that lists the usable ones if SPARSE_MATMUL_ISA
// names none of them.
SPARSE_MATMUL_EXPORT absl::StatusOr<std::string> ActiveIsa();

// Overrides the default and the environment for layers and streams that are
// made or prepared from now on.
SPARSE_MATMUL_EXPORT absl::Status ForceIsa(const std::string& name);

}  // namespace sparse_matmul

#endif  // SPARSE_MATMUL_ISA_H_
