#include "tools/benchmarks/baselines.h"

#include <cstddef>
#include <cstdint>
#include <memory>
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
Trial EigenTrial(const MaskedMatrix& matrix, int columns,
                 const Product& product) {
  using Buffer = FatCacheAlignedVector<float>;
  const auto bias = std::make_shared<Buffer>(matrix.rows(), 1);
  const auto input = std::make_shared<Buffer>(matrix.cols(), columns);
  const auto output = std::make_shared<Buffer>(matrix.rows(), columns);
  bias->FillRandom(-1, 1);
  input->FillRandom(-1, 1);
  return TrialOnWorkers(1, [=](SpinBarrier* /*barrier*/, int /*tid*/) {
    product({output->rows(), input->rows(), columns, bias->data(),
             input->data(), output->data()});
  });
}

}  // namespace

absl::StatusOr<std::string> EigenIsa() {
#ifdef __x86_64__
  if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma")) {
    return absl::UnimplementedError(
        "Eigen was compiled for AVX2 and FMA, which this CPU lacks");
  }
  return "avx2, fma";
#else
  return "the compiler's default";
#endif
}

Trial EigenSparseTrial(const MaskedMatrix& matrix, const Work& work) {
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
  return EigenTrial(matrix, work.columns, [=](const EigenOperands& operands) {
    EigenSparseProduct(row_starts.data(), indices.data(), weights.data(),
                       operands);
  });
}

Trial EigenDenseTrial(const MaskedMatrix& matrix, const Work& work) {
  const CacheAlignedVector<float> weights(matrix.values());
  return EigenTrial(matrix, work.columns, [=](const EigenOperands& operands) {
    EigenDenseProduct(weights.data(), operands);
  });
}

Trial ReadTrial(size_t bytes, int threads) {
  const size_t share = bytes / kCacheLine / threads * kCacheLine;
  // Not zeros, whose pages the kernel may map to a single one.
  const AlignedVector<uint8_t> data(share * threads, 1);
  return TrialOnWorkers(threads, [=](SpinBarrier* /*barrier*/, int tid) {
    ReadBytes(data.data() + share * tid, share);
  });
}

}  // namespace sparse_matmul::internal
