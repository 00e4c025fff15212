// Reductions, what is made of them, and the Fourier transform.

#include "tools/import/front/layers/reduction.h"

#include <cstdint>
#include <memory>
#include <set>
#include <utility>
#include <vector>

#include "numerics/platform/errors.h"
#include "numerics/platform/status_macros.h"
#include "tools/import/front/layers/broadcast.h"
#include "tools/import/front/layers/fourier.h"
#include "tools/import/front/layers/indexing.h"
#include "tools/import/front/layers/integers.h"
#include "tools/import/front/layers/normalization.h"
#include "tools/import/front/layers/reshaping.h"
#include "tools/import/tflite/call.h"

namespace sparse_matmul::internal::importer::tflite_reader {
namespace {

template <Statistic kStatistic>
absl::Status RunReduce(Call& call) {
  const Tensor& x = call.input(0);
  if (kStatistic == Statistic::kProduct)
    SM_RETURN_IF_ERROR(call.List(0).status());
  SM_ASSIGN_OR_RETURN(const auto given, call.Integers(1));
  std::set<int> axes;  // One may be named twice.
  for (const int64_t each : given) {
    SM_ASSIGN_OR_RETURN(const int axis, ResolveAxis(each, x.rank()));
    axes.insert(axis);
  }
  if (kStatistic == Statistic::kMean && x.integral)
    return Invalid("it does not take integers");
  return call.Yield(
      ReduceAxes(call.context, x, kStatistic, {axes.begin(), axes.end()},
                 OrDefault(call.table().options_as_Reduce()).first()));
}

absl::Status RunCumulativeSum(Call& call) {
  SM_ASSIGN_OR_RETURN(const int axis, call.Axis(1, call.input(0).rank()));
  const auto& flags = OrDefault(call.table().options_as_CumulativeSum());
  return call.Yield(CumulativeSum(call.context, call.input(0), axis,
                                  {flags.first(), flags.second()}));
}

template <bool kLeast>
absl::Status RunArgExtreme(Call& call) {
  SM_ASSIGN_OR_RETURN(const int axis, call.Axis(1, call.input(0).rank()));
  return call.Yield(
      PlaceOfExtreme(call.context, call.input(0), axis,
                     {kLeast, /*last=*/false, /*keep_axis=*/false}));
}

template <bool kLogarithm>
absl::Status RunSoftmax(Call& call) {
  const Tensor& x = call.input(0);
  SM_ASSIGN_OR_RETURN(const int axis, ResolveAxis(-1, x.rank()));
  const double factor =
      kLogarithm ? 1 : OrDefault(call.table().options_as_Softmax()).value();
  const Elements scaled = call.context.emitter.Apply(BinaryFunction::kMultiply,
                                                     x.elements(), factor);
  return call.Yield(
      Softmax(call.context, ShapedLike(x, scaled), {axis}, kLogarithm));
}

absl::Status RunL2Norm(Call& call) {
  constexpr double kLeastNorm = 1e-6;
  const Tensor& x = call.input(0);
  SM_ASSIGN_OR_RETURN(const int axis, ResolveAxis(-1, x.rank()));
  SM_ASSIGN_OR_RETURN(
      const Tensor norm,
      ReduceAxes(call.context, x, Statistic::kL2, {axis}, /*keep_axes=*/true));
  const Elements divisor = call.context.emitter.Apply(
      BinaryFunction::kMaximum, norm.elements(), kLeastNorm);
  return call.Yield(Combine(call.context, BinaryFunction::kDivide, x,
                            ShapedLike(norm, divisor)),
                    OrDefault(call.table().options_as_L2Norm()).function());
}

// Converters write a transform along one axis as one of a single row.
absl::Status RunFourier(Call& call) {
  const int rank = call.input(0).rank();
  SM_ASSIGN_OR_RETURN(const auto lengths, call.Integers(1));
  if (rank < 2 || lengths.size() != 2 || lengths[0] != 1 ||
      call.input(0).shape[rank - 2] != 1)
    return Invalid("it only transforms along the last axis");
  SM_ASSIGN_OR_RETURN(Tensor y, Unsqueeze(call.context, call.input(0), {rank}));
  SM_ASSIGN_OR_RETURN(
      y, Fourier(call.context, y, rank - 1,
                 {lengths[1], /*inverse=*/false, /*one_sided=*/true}));
  Tensor::List parts;
  for (const int64_t part : {0, 1}) {
    SM_ASSIGN_OR_RETURN(
        const Tensor real,
        Squeeze(call.context, TakeIndices(y, rank, {part}), {rank}));
    parts.push_back(std::make_shared<const Tensor>(real));
  }
  call.outputs.emplace_back().items =
      std::make_shared<const Tensor::List>(std::move(parts));
  return absl::OkStatus();
}

}  // namespace

std::vector<Operator> ReductionOperators() {
  return {
      {40, "MEAN", RunReduce<Statistic::kMean>, 2},
      {74, "SUM", RunReduce<Statistic::kSum>, 2},
      {81, "REDUCE_PROD", RunReduce<Statistic::kProduct>, 2,
       Operator::Kind::kOther},
      {82, "REDUCE_MAX", RunReduce<Statistic::kMax>, 2},
      {89, "REDUCE_MIN", RunReduce<Statistic::kMin>, 2},
      {91, "REDUCE_ANY", RunReduce<Statistic::kMax>, 2},
      {140, "REDUCE_ALL", RunReduce<Statistic::kMin>, 2},
      {128, "CUMSUM", RunCumulativeSum, 2},
      {56, "ARG_MAX", RunArgExtreme<false>, 2},
      {79, "ARG_MIN", RunArgExtreme<true>, 2},
      {25, "SOFTMAX", RunSoftmax<false>},
      {50, "LOG_SOFTMAX", RunSoftmax<true>},
      {11, "L2_NORMALIZATION", RunL2Norm},
      {131, "RFFT2D", RunFourier, 2},
  };
}

}  // namespace sparse_matmul::internal::importer::tflite_reader
