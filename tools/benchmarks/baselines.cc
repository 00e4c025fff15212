#include "tools/benchmarks/baselines.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "sparse_matmul/internal/aligned_vector.h"
#include "sparse_matmul/numerics/cache_aligned_vector.h"
#include "tools/benchmarks/eigen_products.h"
#include "tools/benchmarks/pinned_workers.h"
#include "tools/benchmarks/read_bytes.h"

namespace sparse_matmul::internal {
namespace {

using csrblocksparse::CacheAlignedVector;
using csrblocksparse::FatCacheAlignedVector;
using csrblocksparse::SpinBarrier;

template <typename Product>
void TimeEigen(benchmark::State& state, const MaskedMatrix& matrix, int columns,
               const Product& product) {
  CacheAlignedVector<float> bias(matrix.rows());
  FatCacheAlignedVector<float> input(matrix.cols(), columns);
  FatCacheAlignedVector<float> output(matrix.rows(), columns);
  bias.FillRandom(-1, 1);
  input.FillRandom(-1, 1);
  const EigenOperands operands = {matrix.rows(), matrix.cols(), columns,
                                  bias.data(),   input.data(),  output.data()};
  TimeOnWorkers(state, 1, [&](SpinBarrier* /*barrier*/, int /*tid*/) {
    product(operands);
  });
}

}  // namespace

absl::StatusOr<std::string> EigenIsa() {
#ifdef __x86_64__
  if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma")) {
    return absl::FailedPreconditionError(
        "it was compiled for AVX2 and FMA, which this CPU lacks");
  }
  return "avx2, fma";
#else
  return "the compiler's default";
#endif
}

void TimeEigenSparse(benchmark::State& state, const MaskedMatrix& matrix,
                     const Work& work) {
  std::vector<int> row_starts = {0};
  std::vector<int> indices;
  std::vector<float> weights;
  size_t cell = 0;
  for (int row = 0; row < matrix.rows(); ++row) {
    for (int col = 0; col < matrix.cols(); ++col, ++cell) {
      if (matrix.mask()[cell] == 0) continue;
      indices.push_back(col);
      weights.push_back(matrix.values()[cell]);
    }
    row_starts.push_back(static_cast<int>(indices.size()));
  }
  TimeEigen(state, matrix, work.columns, [&](const EigenOperands& operands) {
    EigenSparseProduct(row_starts.data(), indices.data(), weights.data(),
                       operands);
  });
}

void TimeEigenDense(benchmark::State& state, const MaskedMatrix& matrix,
                    const Work& work) {
  const CacheAlignedVector<float> weights(matrix.values());
  TimeEigen(state, matrix, work.columns, [&](const EigenOperands& operands) {
    EigenDenseProduct(weights.data(), operands);
  });
}

void TimeRead(benchmark::State& state, const MaskedMatrix& matrix,
              const Work& work) {
  const size_t kept = std::count(matrix.mask().begin(), matrix.mask().end(), 1);
  const size_t lines = kept * SizeOf(work.weights) / kCacheLine;
  const size_t share = lines / work.threads * kCacheLine;
  // Not zeros, whose pages the kernel may map to a single one.
  const AlignedVector<uint8_t> bytes(share * work.threads, 1);
  TimeOnWorkers(state, work.threads, [&](SpinBarrier* /*barrier*/, int tid) {
    ReadBytes(bytes.data() + share * tid, share);
  });
  state.SetBytesProcessed(state.iterations() *
                          static_cast<int64_t>(bytes.size()));
}

}  // namespace sparse_matmul::internal
