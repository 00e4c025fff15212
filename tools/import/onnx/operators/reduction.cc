// Reductions, running sums, and the softmax and normalizations made of them.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <numeric>
#include <string>
#include <utility>
#include <vector>

#include "numerics/platform/errors.h"
#include "numerics/platform/status_macros.h"
#include "tools/import/onnx/broadcast.h"
#include "tools/import/onnx/fold.h"
#include "tools/import/onnx/operators.h"
#include "tools/import/onnx/time_axis.h"
#include "tools/import/onnx/traced_length.h"

namespace sparse_matmul::internal::onnx_import {
namespace {

constexpr BinaryFunction kAdd = BinaryFunction::kAdd;
constexpr BinaryFunction kSubtract = BinaryFunction::kSubtract;
constexpr BinaryFunction kMultiply = BinaryFunction::kMultiply;
constexpr BinaryFunction kDivide = BinaryFunction::kDivide;

std::vector<int> AxesFrom(int first, int rank) {
  std::vector<int> axes(std::max(rank - first, 0));
  std::iota(axes.begin(), axes.end(), first);
  return axes;
}

// A tensor's elements, arranged in one run for each result of a reduction.
class Runs {
 public:
  static absl::StatusOr<Runs> Over(const Call& call, const Tensor& x,
                                   const std::vector<int>& axes) {
    if (x.size() == 0) return Invalid("its input is empty");
    Runs runs(call.emitter, x);
    for (int axis = 0; axis < x.rank(); ++axis) {
      if (std::count(axes.begin(), axes.end(), axis) == 0) {
        runs.order_.push_back(axis);
        runs.count_ *= x.shape[axis];
      } else if (x.has_time_on(axis)) {
        return MixesSteps("it reduces over the time axis");
      }
    }
    runs.order_.insert(runs.order_.end(), axes.begin(), axes.end());
    runs.arranged_ = Transposed(x, runs.order_);
    return runs;
  }

  const Elements& elements() const { return arranged_.elements(); }
  int64_t length() const { return arranged_.size() / count_; }

  Elements Reduce(Reduction function, const Elements& x) const {
    return emitter_->Reduce(function, x, count_);
  }

  // Repeats each run's result all along it.
  Elements Spread(const Elements& results) const {
    return Pick(results, {Steps(count_, 1), Steps(length(), 0)});
  }

  // Arranges elements as the original tensor's.
  Tensor Restore(Elements x) const {
    std::vector<int> inverse(order_.size());
    for (int i = 0; i < arranged_.rank(); ++i) inverse[order_[i]] = i;
    return Transposed(ShapedLike(arranged_, std::move(x)), inverse);
  }

 private:
  Runs(Emitter& emitter, Tensor x)
      : emitter_(&emitter), arranged_(std::move(x)) {}

  Emitter* emitter_;
  Tensor arranged_;
  std::vector<int> order_;
  int64_t count_ = 1;
};

template <Reduction kFunction>
Elements Plain(Emitter& /*e*/, const Runs& runs) {
  return runs.Reduce(kFunction, runs.elements());
}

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
Elements Product(Emitter& /*e*/, const Runs& runs) {
  const Elements& x = runs.elements();
  Elements y(x.size() / runs.length(), Element::Number(1));
  for (size_t i = 0; i < x.size(); ++i) {
    y[i / runs.length()] = Fold(kMultiply, y[i / runs.length()], x[i]);
  }
  return y;
}

using Reducer = Elements (*)(Emitter&, const Runs&);

absl::Status YieldReduced(Call& call, Reducer reducer,
                          const std::vector<int>& axes, bool keep_axes) {
  const Tensor& x = call.input(0);
  SM_ASSIGN_OR_RETURN(const Runs runs, Runs::Over(call, x, axes));
  Tensor y({}, reducer(call.emitter, runs), x.time);
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (y.time && x.has_time_on(axis)) y.time->axis = y.rank();
    const bool reduced = std::count(axes.begin(), axes.end(), axis) != 0;
    if (!reduced || keep_axes) y.shape.push_back(reduced ? 1 : x.shape[axis]);
  }
  return call.Yield(std::move(y));
}

template <Reducer kReducer>
absl::Status RunReduce(Call& call) {
  const int rank = call.input(0).rank();
  SM_ASSIGN_OR_RETURN(const auto given, call.Integers("axes", 1));
  SM_ASSIGN_OR_RETURN(std::vector<int> axes, ResolveAxes(given, rank));
  if (axes.empty() && call.node.Integer("noop_with_empty_axes", 0) == 0) {
    axes = AxesFrom(0, rank);
  }
  return YieldReduced(call, kReducer, axes,
                      call.node.Integer("keepdims", 1) != 0);
}

absl::Status RunReduceProd(Call& call) {
  SM_RETURN_IF_ERROR(call.RequireConstant(0));
  return RunReduce<Product>(call);
}

template <Reduction kFunction>
absl::Status RunGlobalPool(Call& call) {
  return YieldReduced(call, Plain<kFunction>, AxesFrom(2, call.input(0).rank()),
                      true);
}

// Along the time axis, the sum so far is state.
absl::Status YieldSumOverTime(Call& call, const Tensor& x, bool exclusive) {
  SM_RETURN_IF_ERROR(RequireSingleFrame(x));
  if (x.time && x.time->before != 0) {
    return MixesSteps("the start of its time axis was padded or cut");
  }
  Remember(call);
  const Elements earlier = call.emitter.AddState(".sum", Elements(x.size()));
  const Elements sum = call.emitter.Apply(kAdd, earlier, x.elements());
  call.emitter.SetNext(earlier, sum);
  call.Note("keeps its sum from step to step");
  return call.Yield(ShapedLike(x, exclusive ? earlier : sum));
}

absl::Status RunCumSum(Call& call) {
  Tensor x = call.input(0);
  SM_ASSIGN_OR_RETURN(const double given, call.Number("axis", 1, 0));
  SM_ASSIGN_OR_RETURN(const int axis, ResolveAxis(ToInteger(given), x.rank()));
  const bool exclusive = call.node.Integer("exclusive", 0) != 0;
  const bool reverse = call.node.Integer("reverse", 0) != 0;
  if (x.size() == 0) return Invalid("its input is empty");
  if (!reverse && x.shape[axis] == 1 && !x.has_time_on(axis)) {
    x = Placed(x, axis);
    if (!x.is_constant()) call.findings.suspects_one_frame = true;
  }
  if (x.has_time_on(axis)) {
    return reverse ? NeedsFuture() : YieldSumOverTime(call, x, exclusive);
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
    SM_RETURN_IF_ERROR(call.emitter.CheckLimits());
    y = call.emitter.Apply(kAdd, y, shifted(y, terms));
  }
  return call.Yield(ShapedLike(x, std::move(y)));
}

absl::Status RunSoftmax(Call& call) {
  Emitter& e = call.emitter;
  const Tensor& x = call.input(0);
  // Before opset 13, it covers every axis from the given one on.
  const bool one_axis = call.opset >= 13;
  SM_ASSIGN_OR_RETURN(
      const int axis,
      ResolveAxis(call.node.Integer("axis", one_axis ? -1 : 1), x.rank()));
  SM_ASSIGN_OR_RETURN(
      const Runs runs,
      Runs::Over(call, x, AxesFrom(axis, one_axis ? axis + 1 : x.rank())));
  const Elements shifted =
      e.Apply(kSubtract, runs.elements(),
              runs.Spread(runs.Reduce(Reduction::kMax, runs.elements())));
  const Elements powers = e.Apply({UnaryFunction::kExp}, shifted);
  const Elements sums = runs.Spread(runs.Reduce(Reduction::kSum, powers));
  return call.Yield(runs.Restore(
      call.node.type == "Softmax"
          ? e.Apply(kDivide, powers, sums)
          : e.Apply(kSubtract, shifted, e.Apply({UnaryFunction::kLog}, sums))));
}

struct Standardized {
  Tensor y;
  // One for each run. The first is empty unless the mean was removed.
  Elements mean;
  Elements deviation;
};

// Gives `x` a mean square of one over `axes`, after removing its mean if asked.
absl::StatusOr<Standardized> Standardize(const Call& call, const Tensor& x,
                                         const std::vector<int>& axes,
                                         bool center) {
  Emitter& e = call.emitter;
  SM_ASSIGN_OR_RETURN(const Runs runs, Runs::Over(call, x, axes));
  Standardized result;
  Elements y = runs.elements();
  if (center) {
    result.mean = runs.Reduce(Reduction::kMean, y);
    y = e.Apply(kSubtract, y, runs.Spread(result.mean));
  }
  const Elements variance =
      e.Apply(kAdd, runs.Reduce(Reduction::kMean, e.Apply(kMultiply, y, y)),
              call.node.Number("epsilon", 1e-5));
  result.deviation = e.Apply({UnaryFunction::kSqrt}, variance);
  result.y = runs.Restore(e.Apply(kDivide, y, runs.Spread(result.deviation)));
  return result;
}

absl::Status RunLayerNormalization(Call& call) {
  const Tensor& x = call.input(0);
  const bool center = call.node.type == "LayerNormalization";
  SM_ASSIGN_OR_RETURN(const int axis,
                      ResolveAxis(call.node.Integer("axis", -1), x.rank()));
  SM_ASSIGN_OR_RETURN(const Standardized standard,
                      Standardize(call, x, AxesFrom(axis, x.rank()), center));
  SM_ASSIGN_OR_RETURN(Tensor y,
                      Combine(call, kMultiply, standard.y, call.input(1)));
  if (call.has(2)) {
    SM_ASSIGN_OR_RETURN(y, Combine(call, kAdd, y, call.input(2)));
  }
  SM_RETURN_IF_ERROR(call.Yield(std::move(y)));
  if (!center || call.node.outputs.size() < 2) return absl::OkStatus();
  Shape shape = x.shape;
  std::fill(shape.begin() + axis, shape.end(), 1);
  SM_RETURN_IF_ERROR(call.Yield({shape, standard.mean, x.time}));
  return call.Yield(
      {shape,
       call.emitter.Apply(kDivide, {Element::Number(1)}, standard.deviation),
       x.time});
}

// Requires one number a channel in each input but the first.
absl::Status CheckChannels(const Call& call) {
  const Tensor& x = call.input(0);
  if (x.rank() < 2) return Invalid("its input has no channel axis");
  for (size_t i = 1; i < call.inputs.size(); ++i) {
    if (call.input(i).size() != x.FullShape()[1]) {
      return Invalid("its ", Describe("input", call.node.inputs[i]),
                     " does not have one number for each channel");
    }
  }
  return absl::OkStatus();
}

absl::Status YieldPerChannel(Call& call, const Tensor& x, const Elements& scale,
                             const Elements& bias) {
  Shape shape(x.rank() - 1, 1);
  shape[0] = static_cast<int64_t>(scale.size());
  SM_ASSIGN_OR_RETURN(Tensor y, Combine(call, kMultiply, x, {shape, scale}));
  SM_ASSIGN_OR_RETURN(y, Combine(call, kAdd, y, {shape, bias}));
  return call.Yield(std::move(y));
}

absl::Status RunInstanceNormalization(Call& call) {
  SM_RETURN_IF_ERROR(CheckChannels(call));
  const Tensor& x = call.input(0);
  SM_ASSIGN_OR_RETURN(const Standardized standard,
                      Standardize(call, x, AxesFrom(2, x.rank()), true));
  return YieldPerChannel(call, standard.y, call.input(1).elements(),
                         call.input(2).elements());
}

absl::Status RunGroupNormalization(Call& call) {
  const Tensor& x = call.input(0);
  const int64_t groups = call.node.Integer("num_groups", 0);
  if (x.rank() < 2 || groups < 1 || x.shape[1] % groups != 0) {
    return Invalid("its channels do not make ", groups, " equal groups");
  }
  // Before opset 21, a group's channels share their scale and bias.
  const int64_t count = call.opset < 21 ? groups : x.shape[1];
  if (call.input(1).size() != count || call.input(2).size() != count) {
    return Invalid("its scale and bias must have ", count, " numbers each");
  }
  if (x.time && x.time->axis > 0) {
    return MixesSteps("it reduces over the time axis");
  }
  if (x.size() == 0) return Invalid("its input is empty");
  Tensor grouped = x;
  grouped.shape = {x.shape[0], groups, x.size() / x.shape[0] / groups};
  SM_ASSIGN_OR_RETURN(Standardized standard,
                      Standardize(call, grouped, {2}, true));
  standard.y.shape = x.shape;
  const Offsets channels = {Steps(count, 1), Steps(x.shape[1] / count, 0)};
  return YieldPerChannel(call, standard.y,
                         Pick(call.input(1).elements(), channels),
                         Pick(call.input(2).elements(), channels));
}

absl::Status CheckBatchNormalization(const FileNode& node,
                                     const KnownInputs& /*inputs*/) {
  const auto outputs =
      std::count_if(node.outputs.begin(), node.outputs.end(),
                    [](const std::string& name) { return !name.empty(); });
  if (node.Integer("training_mode", 0) != 0 || outputs > 1) {
    return Invalid("it was exported in training mode");
  }
  return absl::OkStatus();
}

absl::Status RunBatchNormalization(Call& call) {
  SM_RETURN_IF_ERROR(CheckChannels(call));
  Emitter& e = call.emitter;
  const Elements variance = e.Apply(kAdd, call.input(4).elements(),
                                    call.node.Number("epsilon", 1e-5));
  const Elements scale = e.Apply(kDivide, call.input(1).elements(),
                                 e.Apply({UnaryFunction::kSqrt}, variance));
  const Elements bias =
      e.Apply(kSubtract, call.input(2).elements(),
              e.Apply(kMultiply, call.input(3).elements(), scale));
  return YieldPerChannel(call, call.input(0), scale, bias);
}

}  // namespace

std::vector<Operator> ReductionOperators() {
  constexpr const char* kReduce = "axes keepdims noop_with_empty_axes";
  constexpr const char* kNormalize = "axis epsilon stash_type";
  return {
      {"ReduceSum", RunReduce<Plain<Reduction::kSum>>, 1, 2, kReduce},
      {"ReduceMean", RunReduce<Plain<Reduction::kMean>>, 1, 2, kReduce},
      {"ReduceMax", RunReduce<Plain<Reduction::kMaximum>>, 1, 2, kReduce},
      {"ReduceMin", RunReduce<Min>, 1, 2, kReduce},
      {"ReduceL1", RunReduce<L1>, 1, 2, kReduce},
      {"ReduceL2", RunReduce<L2>, 1, 2, kReduce},
      {"ReduceSumSquare", RunReduce<SumSquare>, 1, 2, kReduce},
      {"ReduceLogSumExp", RunReduce<LogSumExp>, 1, 2, kReduce},
      {"ReduceProd", RunReduceProd, 1, 2, kReduce},
      {"GlobalAveragePool", RunGlobalPool<Reduction::kMean>},
      {"GlobalMaxPool", RunGlobalPool<Reduction::kMaximum>},
      {"CumSum", RunCumSum, 2, 2, "exclusive reverse"},
      {"Softmax", RunSoftmax, 1, 1, "axis"},
      {"LogSoftmax", RunSoftmax, 1, 1, "axis"},
      {"LayerNormalization", RunLayerNormalization, 2, 3, kNormalize},
      {"RMSNormalization", RunLayerNormalization, 2, 2, kNormalize},
      {"InstanceNormalization", RunInstanceNormalization, 3, 3, "epsilon"},
      {"GroupNormalization", RunGroupNormalization, 3, 3,
       "epsilon num_groups stash_type"},
      {"BatchNormalization", RunBatchNormalization, 5, 5,
       "epsilon momentum spatial training_mode", Operator::kNone,
       CheckBatchNormalization},
  };
}

}  // namespace sparse_matmul::internal::onnx_import
