// Joins the library's templates to the oracle's run-time formats.

#ifndef TESTS_SUPPORT_TYPED_LAYERS_H_
#define TESTS_SUPPORT_TYPED_LAYERS_H_

#include <cstddef>
#include <cstdint>
#include <type_traits>
#include <vector>

#include "absl/base/casts.h"
#include "gtest/gtest.h"
#include "sparse_matmul/layers/sparse_linear_layer.h"
#include "tests/support/formats.h"
#include "tests/support/oracle.h"
#include "tests/support/product_check.h"

namespace csrblocksparse::test {

template <typename T>
inline constexpr Format kFormat = {8 * sizeof(T), T::kMantissaBits, true};
template <>
inline constexpr Format kFormat<float> = kFloat32;
template <>
inline constexpr Format kFormat<bfloat16> = kBfloat16;
template <>
inline constexpr Format kFormat<fp16> = kFloat16;

template <typename Weight, typename Rhs = Weight>
inline constexpr LayerFormats kFormats = {
    kFormat<Weight>, kFormat<Rhs>,
    kFormat<typename TypeOfProduct<Weight, Rhs>::type>};

// For tests in which the types do not matter. Its results are exact.
using Fixed = fixed16<4>;
using FixedLayer = SparseLinearLayer<Fixed, Fixed>;

// `values` must be exact in T.
template <typename T>
std::vector<T> ValuesAs(const std::vector<double>& values) {
  using Pattern = std::conditional_t<sizeof(T) == 2, uint16_t, uint32_t>;
  std::vector<T> result(values.size());
  for (size_t i = 0; i < values.size(); ++i) {
    result[i] =
        absl::bit_cast<T>(static_cast<Pattern>(Encode(kFormat<T>, values[i])));
  }
  return result;
}

template <typename Weight, typename Rhs = Weight>
SparseLinearLayer<Weight, Rhs> MakeLayer(const DenseLayer& dense) {
  using Bias = typename TypeOfProduct<Weight, Rhs>::type;
  const MaskedSparseMatrix<Weight> matrix(
      dense.mask.rows, dense.mask.cols, dense.mask.kept.data(),
      ValuesAs<Weight>(dense.weights).data());
  return {CsrBlockSparseMatrix<Weight, Rhs>(matrix),
          CacheAlignedVector<Bias>(ValuesAs<Bias>(dense.bias))};
}

// Succeeds if `layer`, on all its workers, gives what `dense` should.
template <typename Out, typename Weight, typename Rhs>
testing::AssertionResult MatchesOracleAs(
    const SparseLinearLayer<Weight, Rhs>& layer, const DenseLayer& dense,
    const Call& call = {}) {
  const auto worker = [&](const Operands& operands, int tid) {
    const VectorView<Rhs> rhs(static_cast<const Rhs*>(operands.input),
                              dense.mask.cols, call.columns,
                              operands.input_stride);
    MutableVectorView<Out> out(static_cast<Out*>(operands.output),
                               dense.mask.rows, call.columns,
                               operands.output_stride);
    if (call.replicas > 0) {
      layer.MatVec(rhs, call.relu, tid, call.replicas, operands.output_stride,
                   &out);
    } else {
      layer.SpMM_bias(rhs, &out, call.relu, tid);
    }
  };
  return CheckProduct(dense, kFormats<Weight, Rhs>, kFormat<Out>, call,
                      static_cast<int>(layer.split_points().size()) - 1,
                      worker);
}

// The same, with outputs in the type of the sums.
template <typename Weight, typename Rhs>
testing::AssertionResult MatchesOracle(
    const SparseLinearLayer<Weight, Rhs>& layer, const DenseLayer& dense,
    const Call& call = {}) {
  return MatchesOracleAs<typename TypeOfProduct<Weight, Rhs>::type>(
      layer, dense, call);
}

// A call that a sliced layer can take.
inline Call Concurrently() {
  Call call;
  call.concurrent = true;
  return call;
}

}  // namespace csrblocksparse::test

#endif  // TESTS_SUPPORT_TYPED_LAYERS_H_
