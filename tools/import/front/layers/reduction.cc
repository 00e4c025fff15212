#include "tools/import/front/layers/reduction.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <utility>
#include <vector>

#include "layers/model/ops/operations.h"
#include "numerics/platform/errors.h"
#include "numerics/platform/status_macros.h"
#include "tools/import/front/emitter.h"
#include "tools/import/front/layers/broadcast.h"
#include "tools/import/front/layers/runs.h"
#include "tools/import/front/passes/fold_constants.h"
#include "tools/import/front/time/frames.h"
#include "tools/import/front/time/time_axis.h"
#include "tools/import/front/time/traced_length.h"

namespace sparse_matmul::internal::importer {
namespace {

constexpr BinaryFunction kAdd = BinaryFunction::kAdd;
constexpr BinaryFunction kSubtract = BinaryFunction::kSubtract;
constexpr BinaryFunction kMultiply = BinaryFunction::kMultiply;

Elements Min(Emitter& e, const Runs& runs) {
  const Elements negated = e.Apply(kMultiply, runs.elements(), -1);
  return e.Apply(kMultiply, runs.Reduce(Reduction::kMaximum, negated), -1);
}

Elements L1(Emitter& e, const Runs& runs) {
  return runs.Reduce(Reduction::kSum,
                     e.Apply({UnaryFunction::kAbs}, runs.elements()));
}

Elements SumSquare(Emitter& e, const Runs& runs) {
  return runs.Reduce(Reduction::kSum,
                     e.Apply(kMultiply, runs.elements(), runs.elements()));
}

Elements L2(Emitter& e, const Runs& runs) {
  return e.Apply({UnaryFunction::kSqrt}, SumSquare(e, runs));
}

Elements LogSumExp(Emitter& e, const Runs& runs) {
  // An infinite peak would give NaN when it is taken from itself.
  constexpr float kLargest = std::numeric_limits<float>::max();
  const Elements peak = e.Apply({UnaryFunction::kClip, -kLargest, kLargest},
                                runs.Reduce(Reduction::kMax, runs.elements()));
  const Elements powers =
      e.Apply({UnaryFunction::kExp},
              e.Apply(kSubtract, runs.elements(), runs.Spread(peak)));
  return e.Apply(
      kAdd,
      e.Apply({UnaryFunction::kLog}, runs.Reduce(Reduction::kSum, powers)),
      peak);
}

// Of constants only.
Elements Product(const Runs& runs) {
  const Elements& x = runs.elements();
  Elements y(x.size() / runs.length(), Element::Number(1));
  for (size_t i = 0; i < x.size(); ++i) {
    y[i / runs.length()] = FoldConstants(kMultiply, y[i / runs.length()], x[i]);
  }
  return y;
}

Elements Compute(Emitter& e, Statistic statistic, const Runs& runs) {
  switch (statistic) {
    case Statistic::kMean:
      return runs.Reduce(Reduction::kMean, runs.elements());
    case Statistic::kMax:
      return runs.Reduce(Reduction::kMaximum, runs.elements());
    case Statistic::kMin:
      return Min(e, runs);
    case Statistic::kL1:
      return L1(e, runs);
    case Statistic::kL2:
      return L2(e, runs);
    case Statistic::kSumSquare:
      return SumSquare(e, runs);
    case Statistic::kLogSumExp:
      return LogSumExp(e, runs);
    case Statistic::kProduct:
      return Product(runs);
    case Statistic::kSum:
      break;
  }
  return runs.Reduce(Reduction::kSum, runs.elements());
}

// Along the time axis, the sum so far is state.
absl::StatusOr<Tensor> SumOverTime(const Context& context, const Tensor& x,
                                   bool exclusive) {
  SM_RETURN_IF_ERROR(RequireSingleFrame(x));
  const int64_t before = x.time.value_or(TimeAxis{}).before;
  if (before > 0) return MixesSteps("the start of its time axis was padded");
  RecordKeptState(context);
  const Elements earlier = context.emitter.AddState(".sum", Elements(x.size()));
  const Elements sum = context.emitter.Apply(
      kAdd, earlier,
      before < 0 ? OnceBegun(context, x, Elements(x.size())) : x.elements());
  context.emitter.SetNext(earlier, sum);
  context.Note("keeps its sum from step to step");
  return ShapedLike(x, exclusive ? earlier : sum);
}

}  // namespace

absl::StatusOr<Tensor> ReduceAxes(const Context& context, const Tensor& x,
                                  Statistic statistic,
                                  const std::vector<int>& axes,
                                  bool keep_axes) {
  SM_ASSIGN_OR_RETURN(const Runs runs, Runs::Over(context, x, axes));
  Tensor y({}, Compute(context.emitter, statistic, runs), x.time);
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (y.time && x.has_time_on(axis)) y.time->axis = y.rank();
    const bool reduced = std::count(axes.begin(), axes.end(), axis) != 0;
    if (!reduced || keep_axes) y.shape.push_back(reduced ? 1 : x.shape[axis]);
  }
  return y;
}

absl::StatusOr<Tensor> CumulativeSum(const Context& context, Tensor x, int axis,
                                     const CumulativeSumOptions& options) {
  const bool exclusive = options.exclusive;
  const bool reverse = options.reverse;
  if (x.size() == 0) return Invalid("its input is empty");
  if (!reverse && x.shape[axis] == 1 && !x.has_time_on(axis)) {
    x = AssumeTimeOn(x, axis);
    // A sum of one term has no other purpose.
    if (!x.is_constant() && !x.has_time_on(axis))
      RecordMissingHistory(context, x);
  }
  if (x.has_time_on(axis)) {
    if (reverse) return NeedsFuture();
    return SumOverTime(context, x, exclusive);
  }
  const auto shifted = [&](const Elements& elements, int64_t distance) {
    Offsets offsets = OffsetsOf(x.shape);
    std::vector<int64_t>& along = offsets[axis];
    along.insert(reverse ? along.end() : along.begin(), distance, kOutside);
    const auto surplus = reverse ? along.begin() : along.end() - distance;
    along.erase(surplus, surplus + distance);
    return Pick(elements, offsets);
  };
  // Each pass doubles the number of terms in every sum.
  Elements y = shifted(x.elements(), exclusive ? 1 : 0);
  for (int64_t terms = 1; terms < x.shape[axis]; terms *= 2) {
    SM_RETURN_IF_ERROR(context.emitter.CheckLimits());
    y = context.emitter.Apply(kAdd, y, shifted(y, terms));
  }
  return ShapedLike(x, std::move(y));
}

}  // namespace sparse_matmul::internal::importer
