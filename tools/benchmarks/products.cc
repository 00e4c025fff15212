#include "tools/benchmarks/products.h"

#include <cstddef>
#include <memory>
#include <numeric>
#include <type_traits>
#include <vector>

#include "sparse_matmul/layers/sparse_linear_layer.h"
#include "tools/benchmarks/pinned_workers.h"

namespace sparse_matmul::internal {
namespace {

using csrblocksparse::FatCacheAlignedVector;
using csrblocksparse::SpinBarrier;
using Fixed = csrblocksparse::fixed16<4>;

template <typename Weight>
using Value = std::conditional_t<std::is_same_v<Weight, Fixed>, Fixed, float>;

template <typename Weight>
using Layer = csrblocksparse::SparseLinearLayer<Weight, Value<Weight>>;

// Calls `function` with a value of the C++ type for `weights`.
template <typename Function>
Trial WithWeightType(ElementType weights, const Function& function) {
  if (weights == ElementType::kFixed16) return function(Fixed());
  if (weights == ElementType::kBfloat16) {
    return function(csrblocksparse::bfloat16());
  }
  if (weights == ElementType::kFloat16) return function(csrblocksparse::fp16());
  return function(0.0F);
}

template <typename Weight>
auto MakeLayer(const MaskedMatrix& matrix, int threads) {
  csrblocksparse::CacheAlignedVector<typename Layer<Weight>::BiasType> bias(
      matrix.rows());
  bias.FillRandom(-1, 1);
  auto layer = std::make_shared<Layer<Weight>>(
      csrblocksparse::CsrBlockSparseMatrix<Weight, Value<Weight>>(matrix),
      bias);
  layer->PrepareForThreads(threads);
  return layer;
}

template <typename T>
auto MakeBuffer(int rows, int columns) {
  auto buffer = std::make_shared<FatCacheAlignedVector<T>>(rows, columns);
  buffer->FillRandom(-1, 1);
  return buffer;
}

// The transpose, divided by `divisor`.
MaskedMatrix Transpose(const MaskedMatrix& matrix, float divisor) {
  const size_t rows = matrix.rows();
  const size_t cols = matrix.cols();
  std::vector<int> mask(rows * cols);
  std::vector<float> values(rows * cols);
  for (size_t row = 0; row < rows; ++row) {
    for (size_t col = 0; col < cols; ++col) {
      mask[col * rows + row] = matrix.mask()[row * cols + col];
      values[col * rows + row] = matrix.values()[row * cols + col] / divisor;
    }
  }
  return {matrix.cols(), matrix.rows(), mask.data(), values.data()};
}

// A bound on how much the matrix and its transpose together amplify a vector.
float SumOfSquares(const MaskedMatrix& matrix) {
  const std::vector<float>& values = matrix.values();
  return std::inner_product(values.begin(), values.end(), values.begin(), 0.0F);
}

SpinBarrier* BarrierFor(const Work& work, SpinBarrier* barrier) {
  return work.sync == Sync::kBarrier ? barrier : nullptr;
}

}  // namespace

Trial ProductTrial(const MaskedMatrix& matrix, const Work& work) {
  return WithWeightType(work.weights, [&](auto weight) {
    using Weight = decltype(weight);
    using Sum = typename Layer<Weight>::BiasType;
    const auto layer = MakeLayer<Weight>(matrix, work.threads);
    const auto input = MakeBuffer<Value<Weight>>(matrix.cols(), work.columns);
    const auto output = MakeBuffer<Sum>(matrix.rows(), work.columns);
    return TrialOnWorkers(work.threads, [=](SpinBarrier* barrier, int tid) {
      layer->SpMM_bias(*input, output.get(), /*relu=*/true, tid,
                       BarrierFor(work, barrier));
    });
  });
}

Trial ChainTrial(const MaskedMatrix& matrix, const Work& work) {
  // Floats must be kept from overflowing. Fixed point saturates instead, and
  // smaller weights would round to zero and not be multiplied.
  const MaskedMatrix transpose = Transpose(
      matrix, work.weights == ElementType::kFixed16 ? 1 : SumOfSquares(matrix));
  return WithWeightType(work.weights, [&](auto weight) {
    using Weight = decltype(weight);
    const auto first = MakeLayer<Weight>(matrix, work.threads);
    const auto second = MakeLayer<Weight>(transpose, work.threads);
    if (work.sync == Sync::kSliced) {
      first->SliceForThreads(second->split_points());
      second->SliceForThreads(first->split_points());
    }
    const auto outer = MakeBuffer<Value<Weight>>(matrix.cols(), work.columns);
    const auto inner = MakeBuffer<Value<Weight>>(matrix.rows(), work.columns);
    return TrialOnWorkers(work.threads, [=](SpinBarrier* barrier, int tid) {
      first->SpMM_bias(*outer, inner.get(), /*relu=*/true, tid,
                       BarrierFor(work, barrier));
      second->SpMM_bias(*inner, outer.get(), /*relu=*/false, tid,
                        BarrierFor(work, barrier));
    });
  });
}

}  // namespace sparse_matmul::internal
