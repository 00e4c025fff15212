// What the products are compared with.

#ifndef TOOLS_BENCHMARKS_BASELINES_H_
#define TOOLS_BENCHMARKS_BASELINES_H_

#include <string>

#include "absl/status/statusor.h"
#include "benchmark/benchmark.h"
#include "tools/benchmarks/products.h"
#include "tools/benchmarks/subjects.h"

namespace sparse_matmul::internal {

// The instructions that Eigen was compiled for, or an error if this CPU lacks
// them.
absl::StatusOr<std::string> EigenIsa();

// The same product in float, on one thread. Both need `EigenIsa().ok()`.
void TimeEigenSparse(benchmark::State& state, const MaskedMatrix& matrix,
                     const Work& work);
void TimeEigenDense(benchmark::State& state, const MaskedMatrix& matrix,
                    const Work& work);

// Only loads as many bytes as the kept weights take, an equal share on each
// thread. It always reads forwards, so a product can beat it where the weights
// just overflow a cache.
void TimeRead(benchmark::State& state, const MaskedMatrix& matrix,
              const Work& work);

}  // namespace sparse_matmul::internal

#endif  // TOOLS_BENCHMARKS_BASELINES_H_
