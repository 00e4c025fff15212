// Reductions and running sums.

#include "tools/import/front/layers/reduction.h"

#include <vector>

#include "numerics/platform/status_macros.h"
#include "tools/import/front/layers/integers.h"
#include "tools/import/onnx/operators.h"

namespace sparse_matmul::internal::importer::onnx_reader {
namespace {

template <Statistic kStatistic>
absl::Status RunReduce(Call& call) {
  const int rank = call.input(0).rank();
  SM_ASSIGN_OR_RETURN(const auto given, call.Integers("axes", 1));
  SM_ASSIGN_OR_RETURN(std::vector<int> axes, ResolveAxes(given, rank));
  if (axes.empty() && call.node.Integer("noop_with_empty_axes", 0) == 0) {
    axes = AxesFrom(0, rank);
  }
  return call.Yield(ReduceAxes(call.context, call.input(0), kStatistic, axes,
                               call.node.Integer("keepdims", 1) != 0));
}

absl::Status RunReduceProd(Call& call) {
  SM_RETURN_IF_ERROR(call.RequireConstant(0));
  return RunReduce<Statistic::kProduct>(call);
}

template <Statistic kStatistic>
absl::Status RunGlobalPool(Call& call) {
  const Tensor& x = call.input(0);
  return call.Yield(ReduceAxes(call.context, x, kStatistic,
                               AxesFrom(2, x.rank()), /*keep_axes=*/true));
}

absl::Status RunCumSum(Call& call) {
  const Tensor& x = call.input(0);
  SM_ASSIGN_OR_RETURN(const double given, call.Number("axis", 1, 0));
  SM_ASSIGN_OR_RETURN(const int axis, ResolveAxis(ToInteger(given), x.rank()));
  const CumulativeSumOptions options{call.node.Integer("exclusive", 0) != 0,
                                     call.node.Integer("reverse", 0) != 0};
  return call.Yield(CumulativeSum(call.context, x, axis, options));
}

template <bool kLeast>
absl::Status RunArgExtreme(Call& call) {
  const Tensor& x = call.input(0);
  SM_ASSIGN_OR_RETURN(const int axis,
                      ResolveAxis(call.node.Integer("axis", 0), x.rank()));
  return call.Yield(
      PlaceOfExtreme(call.context, x, axis,
                     {kLeast, call.node.Integer("select_last_index", 0) != 0,
                      call.node.Integer("keepdims", 1) != 0}));
}

}  // namespace

std::vector<Operator> ReductionOperators() {
  constexpr const char* kReduce = "axes keepdims noop_with_empty_axes";
  constexpr const char* kArg = "axis keepdims select_last_index";
  return {
      {"ArgMax", RunArgExtreme<false>, 1, 1, kArg, Operator::kSetsType},
      {"ArgMin", RunArgExtreme<true>, 1, 1, kArg, Operator::kSetsType},
      {"ReduceSum", RunReduce<Statistic::kSum>, 1, 2, kReduce},
      {"ReduceMean", RunReduce<Statistic::kMean>, 1, 2, kReduce},
      {"ReduceMax", RunReduce<Statistic::kMax>, 1, 2, kReduce},
      {"ReduceMin", RunReduce<Statistic::kMin>, 1, 2, kReduce},
      {"ReduceL1", RunReduce<Statistic::kL1>, 1, 2, kReduce},
      {"ReduceL2", RunReduce<Statistic::kL2>, 1, 2, kReduce},
      {"ReduceSumSquare", RunReduce<Statistic::kSumSquare>, 1, 2, kReduce},
      {"ReduceLogSumExp", RunReduce<Statistic::kLogSumExp>, 1, 2, kReduce},
      {"ReduceProd", RunReduceProd, 1, 2, kReduce},
      {"GlobalAveragePool", RunGlobalPool<Statistic::kMean>},
      {"GlobalMaxPool", RunGlobalPool<Statistic::kMax>},
      {"CumSum", RunCumSum, 2, 2, "exclusive reverse"},
  };
}

}  // namespace sparse_matmul::internal::importer::onnx_reader
