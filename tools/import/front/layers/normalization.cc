#include "tools/import/front/layers/normalization.h"

#include <cstdint>
#include <utility>
#include <vector>

#include "layers/model/ops/operations.h"
#include "numerics/platform/errors.h"
#include "numerics/platform/status_macros.h"
#include "tools/import/front/emitter.h"
#include "tools/import/front/layers/broadcast.h"
#include "tools/import/front/layers/runs.h"
#include "tools/import/front/time/time_axis.h"

namespace sparse_matmul::internal::importer {
namespace {

constexpr BinaryFunction kAdd = BinaryFunction::kAdd;
constexpr BinaryFunction kSubtract = BinaryFunction::kSubtract;
constexpr BinaryFunction kMultiply = BinaryFunction::kMultiply;
constexpr BinaryFunction kDivide = BinaryFunction::kDivide;

}  // namespace

absl::StatusOr<Tensor> Softmax(const Context& context, const Tensor& x,
                               const std::vector<int>& axes, bool logarithm) {
  Emitter& e = context.emitter;
  SM_ASSIGN_OR_RETURN(const Runs runs, Runs::Over(context, x, axes));
  const Elements shifted =
      e.Apply(kSubtract, runs.elements(),
              runs.Spread(runs.Reduce(Reduction::kMax, runs.elements())));
  const Elements powers = e.Apply({UnaryFunction::kExp}, shifted);
  const Elements sums = runs.Spread(runs.Reduce(Reduction::kSum, powers));
  return runs.Restore(logarithm ? e.Apply(kSubtract, shifted,
                                          e.Apply({UnaryFunction::kLog}, sums))
                                : e.Apply(kDivide, powers, sums));
}

absl::StatusOr<Standardized> Standardize(const Context& context,
                                         const Tensor& x,
                                         const std::vector<int>& axes,
                                         double epsilon, bool center) {
  Emitter& e = context.emitter;
  SM_ASSIGN_OR_RETURN(const Runs runs, Runs::Over(context, x, axes));
  Standardized result;
  Elements y = runs.elements();
  if (center) {
    result.mean = runs.Reduce(Reduction::kMean, y);
    y = e.Apply(kSubtract, y, runs.Spread(result.mean));
  }
  const Elements variance = e.Apply(
      kAdd, runs.Reduce(Reduction::kMean, e.Apply(kMultiply, y, y)), epsilon);
  result.deviation = e.Apply({UnaryFunction::kSqrt}, variance);
  result.y = runs.Restore(e.Apply(kDivide, y, runs.Spread(result.deviation)));
  return result;
}

absl::StatusOr<Tensor> ScaleChannels(const Context& context, const Tensor& x,
                                     const Elements& scale,
                                     const Elements& bias) {
  Shape shape(x.rank() - 1, 1);
  shape[0] = static_cast<int64_t>(scale.size());
  SM_ASSIGN_OR_RETURN(const Tensor y,
                      Combine(context, kMultiply, x, {shape, scale}));
  return Combine(context, kAdd, y, {shape, bias});
}

absl::StatusOr<Tensor> NormalizeGroups(const Context& context, const Tensor& x,
                                       int64_t groups, double epsilon) {
  if (x.time && x.time->axis > 0) {
    return MixesSteps("it reduces over the time axis");
  }
  if (x.size() == 0) return Invalid("its input is empty");
  Tensor grouped = x;
  grouped.shape = {x.shape[0], groups, x.size() / x.shape[0] / groups};
  SM_ASSIGN_OR_RETURN(Standardized standard,
                      Standardize(context, grouped, {2}, epsilon, true));
  standard.y.shape = x.shape;
  return std::move(standard.y);
}

absl::StatusOr<Tensor> NormalizeBatch(const Context& context, const Tensor& x,
                                      const BatchNorm& norm) {
  Emitter& e = context.emitter;
  const Elements variance = e.Apply(kAdd, norm.variance, norm.epsilon);
  const Elements scale =
      e.Apply(kDivide, norm.scale, e.Apply({UnaryFunction::kSqrt}, variance));
  const Elements bias =
      e.Apply(kSubtract, norm.bias, e.Apply(kMultiply, norm.mean, scale));
  return ScaleChannels(context, x, scale, bias);
}

}  // namespace sparse_matmul::internal::importer
