// Operators that keep every element, and change the shape around them.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "layers/limits.h"
#include "platform/errors.h"
#include "platform/status_macros.h"
#include "tools/import/onnx/broadcast.h"
#include "tools/import/onnx/operators.h"
#include "tools/import/onnx/time_axis.h"

namespace sparse_matmul::internal::onnx_import {
namespace {

// The most elements that a tensor can appear to have, over a whole sequence.
constexpr int64_t kMaxFullSize = 4 * kSequenceLength * kMaxDenseWeights;

// Gives the first input a new shape for the whole sequence.
absl::Status YieldReshaped(Call& call, const Shape& full_shape) {
  const Tensor& x = call.input(0);
  SM_RETURN_IF_ERROR(CheckShape(full_shape, kMaxFullSize));
  if (Count(full_shape) != Count(x.FullShape())) {
    return Invalid("a tensor of shape ", ShapeName(x.shape),
                   " cannot take the shape ", ShapeName(full_shape));
  }
  Tensor y = x;
  y.shape = full_shape;
  if (y.time) {
    // Frames stay whole if as many elements as before lie outside the axis.
    const int64_t outer =
        Count(absl::MakeConstSpan(x.shape).first(y.time->axis));
    int axis = 0;
    while (axis < y.rank() &&
           (y.shape[axis] % y.time->frames() != 0 ||
            Count(absl::MakeConstSpan(y.shape).first(axis)) != outer)) {
      ++axis;
    }
    if (axis == y.rank()) return MixesSteps("it breaks up the time axis");
    y.time->axis = axis;
    y.shape[axis] /= y.time->frames();
  }
  SM_RETURN_IF_ERROR(call.CheckSize(y.shape));
  return call.Yield(std::move(y));
}

// An exporter may leave the length of its example sequence in a shape, though
// the axis is declared dynamic. If so, this puts the time axis back.
void RestoreTimeAxis(const Call& call, Shape& shape) {
  const Tensor& x = call.input(0);
  if (!x.time || !CheckShape(shape, kMaxFullSize).ok()) return;
  const int64_t outer = Count(absl::MakeConstSpan(x.shape).first(x.time->axis));
  const absl::Span<const int64_t> sizes = shape;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] > 1 && Count(sizes.first(axis)) == outer &&
        outer * Count(sizes.subspan(axis + 1)) == x.size() &&
        shape[axis] != x.time->frames()) {
      call.Note(absl::StrCat("was exported for ", shape[axis],
                             " steps, and is taken to be for any number"));
      shape[axis] = x.time->frames();
      return;
    }
  }
}

absl::Status RunReshape(Call& call) {
  SM_ASSIGN_OR_RETURN(const Elements sizes, call.List("shape", 1));
  const Shape old_shape = call.input(0).FullShape();
  const bool copies = call.node.Integer("allowzero", 0) == 0;
  Shape shape;
  for (const Element size : sizes) {
    const bool copy =
        copies && size.is_zero() && shape.size() < old_shape.size();
    shape.push_back(copy ? old_shape[shape.size()] : size.integer());
  }
  const auto inferred = std::find(shape.begin(), shape.end(), -1);
  if (inferred != shape.end()) {
    *inferred = 1;
    SM_RETURN_IF_ERROR(CheckShape(shape, kMaxFullSize));
    const int64_t rest = std::max<int64_t>(Count(shape), 1);
    if (call.input(0).time && Count(old_shape) % rest != 0) {
      return MixesSteps("it breaks up the time axis");
    }
    *inferred = Count(old_shape) / rest;
  } else if (!AnyLength(sizes)) {
    RestoreTimeAxis(call, shape);
  }
  return YieldReshaped(call, shape);
}

absl::Status RunFlatten(Call& call) {
  const Shape shape = call.input(0).FullShape();
  const int rank = call.input(0).rank();
  int64_t axis = call.node.Integer("axis", 1);
  if (axis != rank) {
    SM_ASSIGN_OR_RETURN(axis, ResolveAxis(axis, rank));
  }
  const absl::Span<const int64_t> sizes = shape;
  return YieldReshaped(call,
                       {Count(sizes.first(axis)), Count(sizes.subspan(axis))});
}

absl::Status RunSqueeze(Call& call) {
  const Shape old_shape = call.input(0).FullShape();
  const int rank = call.input(0).rank();
  SM_ASSIGN_OR_RETURN(const auto given, call.Integers("axes", 1));
  SM_ASSIGN_OR_RETURN(const std::vector<int> axes, ResolveAxes(given, rank));
  Shape shape;
  for (int axis = 0; axis < rank; ++axis) {
    const bool named = std::count(axes.begin(), axes.end(), axis) != 0;
    if (named && old_shape[axis] != 1) {
      return Invalid("the size of axis ", axis, " is not 1");
    }
    if (axes.empty() ? old_shape[axis] != 1 : !named) {
      shape.push_back(old_shape[axis]);
    }
  }
  return YieldReshaped(call, shape);
}

absl::Status RunUnsqueeze(Call& call) {
  Shape shape = call.input(0).FullShape();
  SM_ASSIGN_OR_RETURN(const auto given, call.Integers("axes", 1));
  SM_RETURN_IF_ERROR(CheckShape(Shape(shape.size() + given.size(), 1), 1));
  SM_ASSIGN_OR_RETURN(
      std::vector<int> axes,
      ResolveAxes(given, static_cast<int>(shape.size() + given.size())));
  std::sort(axes.begin(), axes.end());
  for (const int axis : axes) shape.insert(shape.begin() + axis, 1);
  return YieldReshaped(call, shape);
}

absl::Status RunTranspose(Call& call) {
  const Tensor& x = call.input(0);
  std::vector<int64_t> given = call.node.Integers("perm");
  if (given.empty()) {
    given.resize(x.rank());
    std::iota(given.rbegin(), given.rend(), 0);
  }
  SM_ASSIGN_OR_RETURN(const auto order, ResolveAxes(given, x.rank()));
  if (order.size() != x.shape.size()) return Invalid("perm leaves out an axis");
  return call.Yield(Transposed(x, order));
}

absl::Status RunExpand(Call& call) {
  SM_ASSIGN_OR_RETURN(const Elements sizes, call.List("", 1));
  SM_ASSIGN_OR_RETURN(const FrameShape frame, SplitOffTime(sizes));
  SM_RETURN_IF_ERROR(call.CheckSize(frame.shape));
  const Tensor model(frame.shape, {}, frame.time);
  SM_ASSIGN_OR_RETURN(const auto both,
                      Broadcast(call, {&call.input(0), &model}));
  return call.Yield(both[0]);
}

absl::Status RunTile(Call& call) {
  const Tensor& x = call.input(0);
  SM_ASSIGN_OR_RETURN(const Elements given, call.List("", 1));
  SM_ASSIGN_OR_RETURN(const FrameShape repeats, SplitOffTime(given));
  if (repeats.shape.size() != x.shape.size()) {
    return Invalid("it needs one count for each axis");
  }
  if (x.time && (repeats.time || repeats.shape[x.time->axis] != 1)) {
    return MixesSteps("it repeats the time axis");
  }
  Shape shape = x.shape;
  for (int axis = 0; axis < x.rank(); ++axis)
    shape[axis] *= repeats.shape[axis];
  SM_RETURN_IF_ERROR(call.CheckSize(shape));
  Offsets offsets = OffsetsOf(x.shape);
  for (int axis = 0; axis < x.rank(); ++axis) {
    offsets[axis].resize(shape[axis]);
    for (int64_t i = x.shape[axis]; i < shape[axis]; ++i) {
      offsets[axis][i] = offsets[axis][i - x.shape[axis]];
    }
  }
  Tensor y = Pick(x, offsets);
  if (repeats.time) y.time = repeats.time;
  return call.Yield(std::move(y));
}

absl::Status RunIdentity(Call& call) { return call.Yield(call.input(0)); }

absl::Status RunDropout(Call& call) {
  SM_ASSIGN_OR_RETURN(const double training,
                      call.Number("training_mode", 2, 0));
  if (training != 0) return Invalid("it was exported in training mode");
  const Tensor& x = call.input(0);
  call.outputs = {x, ShapedLike(x, Elements(x.size(), Element::Number(1)))};
  return absl::OkStatus();
}

}  // namespace

std::vector<Operator> ReshapingOperators() {
  constexpr int kLengths = Operator::kTakesLengths;
  return {
      {"Reshape", RunReshape, 2, 2, "allowzero", kLengths},
      {"Flatten", RunFlatten, 1, 1, "axis"},
      {"Squeeze", RunSqueeze, 1, 2, "axes"},
      {"Unsqueeze", RunUnsqueeze, 1, 2, "axes"},
      {"Transpose", RunTranspose, 1, 1, "perm"},
      {"Expand", RunExpand, 2, 2, "", kLengths},
      {"Tile", RunTile, 2, 2, "", kLengths},
      {"Identity", RunIdentity},
      {"Dropout", RunDropout, 1, 3, "ratio seed"},
  };
}

}  // namespace sparse_matmul::internal::onnx_import
