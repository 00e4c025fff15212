// What the products are compared with.

#ifndef TOOLS_BENCHMARKS_BASELINES_H_
#define TOOLS_BENCHMARKS_BASELINES_H_

#include <cstddef>
#include <string>

#include "absl/status/statusor.h"
#include "tools/benchmarks/products.h"
#include "tools/benchmarks/subjects.h"
#include "tools/benchmarks/trial.h"

namespace sparse_matmul::internal {

// The instructions that Eigen was compiled for, or an error if this CPU lacks
// them.
absl::StatusOr<std::string> EigenIsa();

// The same product in float, on one thread. Both need `EigenIsa().ok()`.
Trial EigenSparseTrial(const MaskedMatrix& matrix, const Work& work);
Trial EigenDenseTrial(const MaskedMatrix& matrix, const Work& work);

// Only loads `bytes`, an equal share on each thread. It always reads forwards,
// so a product can beat it where the weights just overflow a cache.
Trial ReadTrial(size_t bytes, int threads);

}  // namespace sparse_matmul::internal

#endif  // TOOLS_BENCHMARKS_BASELINES_H_
