#include "tools/benchmarks/products.h"

#include <cstddef>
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
void WithWeightType(ElementType weights, const Function& function) {
  if (weights == ElementType::kFixed16) {
    function(Fixed());
  } else if (weights == ElementType::kBfloat16) {
    function(csrblocksparse::bfloat16());
  } else if (weights == ElementType::kFloat16) {
    function(csrblocksparse::fp16());
  } else {
    function(0.0F);
  }
}

template <typename Weight>
Layer<Weight> MakeLayer(const MaskedMatrix& matrix, int threads) {
  csrblocksparse::CacheAlignedVector<typename Layer<Weight>::BiasType> bias(
      matrix.rows());
  bias.FillRandom(-1, 1);
  Layer<Weight> layer(
      csrblocksparse::CsrBlockSparseMatrix<Weight, Value<Weight>>(matrix),
      bias);
  layer.PrepareForThreads(threads);
  return layer;
}

template <typename Weight>
FatCacheAlignedVector<Value<Weight>> MakeBuffer(int rows, int columns) {
  FatCacheAlignedVector<Value<Weight>> buffer(rows, columns);
  buffer.FillRandom(-1, 1);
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

void TimeProduct(benchmark::State& state, const MaskedMatrix& matrix,
                 const Work& work) {
  WithWeightType(work.weights, [&](auto weight) {
    using Weight = decltype(weight);
    const auto layer = MakeLayer<Weight>(matrix, work.threads);
    const auto input = MakeBuffer<Weight>(matrix.cols(), work.columns);
    auto output = MakeBuffer<Weight>(matrix.rows(), work.columns);
    TimeOnWorkers(state, work.threads, [&](SpinBarrier* barrier, int tid) {
      layer.SpMM_bias(input, &output, /*relu=*/false, tid,
                      BarrierFor(work, barrier));
    });
  });
}

void TimeChain(benchmark::State& state, const MaskedMatrix& matrix,
               const Work& work) {
  // Floats must be kept from overflowing. Fixed point saturates instead, and
  // smaller weights would round to zero and not be multiplied.
  const MaskedMatrix transpose = Transpose(
      matrix, work.weights == ElementType::kFixed16 ? 1 : SumOfSquares(matrix));
  WithWeightType(work.weights, [&](auto weight) {
    using Weight = decltype(weight);
    auto first = MakeLayer<Weight>(matrix, work.threads);
    auto second = MakeLayer<Weight>(transpose, work.threads);
    if (work.sync == Sync::kSliced) {
      first.SliceForThreads(second.split_points());
      second.SliceForThreads(first.split_points());
    }
    auto outer = MakeBuffer<Weight>(matrix.cols(), work.columns);
    auto inner = MakeBuffer<Weight>(matrix.rows(), work.columns);
    TimeOnWorkers(state, work.threads, [&](SpinBarrier* barrier, int tid) {
      first.SpMM_bias(outer, &inner, /*relu=*/true, tid,
                      BarrierFor(work, barrier));
      second.SpMM_bias(inner, &outer, /*relu=*/false, tid,
                       BarrierFor(work, barrier));
    });
  });
}

}  // namespace sparse_matmul::internal
