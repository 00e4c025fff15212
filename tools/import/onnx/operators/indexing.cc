// Operators that select, join and pad elements.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "platform/errors.h"
#include "platform/status_macros.h"
#include "tools/import/onnx/broadcast.h"
#include "tools/import/onnx/operators.h"
#include "tools/import/onnx/time_axis.h"

namespace sparse_matmul::internal::onnx_import {
namespace {

// `x` at some indices of one axis, each in range or kOutside.
Tensor Select(const Tensor& x, int axis, std::vector<int64_t> indices,
              Element fill = {}) {
  const int64_t stride = Strides(x.shape)[axis];
  for (int64_t& index : indices) {
    if (index != kOutside) index *= stride;
  }
  Offsets offsets = OffsetsOf(x.shape);
  offsets[axis] = std::move(indices);
  Tensor y = Pick(x, offsets, fill);
  if (x.lead) {
    y.lead = std::make_shared<const Elements>(Pick(*x.lead, offsets, fill));
  }
  y.from_last_step = x.from_last_step;
  return y;
}

absl::StatusOr<int64_t> ResolveIndex(Element element, int64_t size) {
  const int64_t index = element.integer();
  if (index < -size || index >= size) {
    return Invalid("index ", index, " is out of range");
  }
  return index < 0 ? index + size : index;
}

// The axes that input `i` names, or else the first `count`.
absl::StatusOr<std::vector<int>> AxesOrFirst(const Call& call, size_t i,
                                             size_t count) {
  SM_ASSIGN_OR_RETURN(std::vector<int64_t> axes, call.Integers("axes", i));
  if (axes.empty()) axes = Steps(static_cast<int64_t>(count), 1);
  return ResolveAxes(axes, call.input(0).rank());
}

absl::StatusOr<Tensor> SliceAxis(Call& call, const Tensor& x, int axis,
                                 Element first, Element last, int64_t step) {
  if (step == 0) return Invalid("a step is zero");
  const int64_t size = x.FullShape()[axis];
  const auto bound = [&](Element given, int64_t low, int64_t high) {
    const int64_t index = given.integer();
    return std::min(std::max(index < 0 ? index + size : index, low), high);
  };
  const int64_t begin = bound(first, 0, step > 0 ? size : size - 1);
  const int64_t end =
      step > 0 ? bound(last, 0, size) : bound(last, -1, size - 1);
  if (x.has_time_on(axis)) {
    if (step < 0) return NeedsFuture();
    if (step > 1) return MixesSteps("it is strided along the time axis");
    return SliceTime(call, x, begin, end);
  }
  if (first.is_length() || last.is_length()) return UsesLength();
  std::vector<int64_t> indices;
  for (int64_t i = begin; step > 0 ? i < end : i > end; i += step) {
    indices.push_back(i);
  }
  return Select(x, axis, std::move(indices));
}

absl::Status RunSlice(Call& call) {
  SM_ASSIGN_OR_RETURN(const Elements starts, call.List("starts", 1));
  SM_ASSIGN_OR_RETURN(const Elements ends, call.List("ends", 2));
  SM_ASSIGN_OR_RETURN(const auto axes, AxesOrFirst(call, 3, starts.size()));
  SM_ASSIGN_OR_RETURN(std::vector<int64_t> steps, call.Integers("", 4));
  if (steps.empty()) steps.assign(axes.size(), 1);
  if (starts.size() != axes.size() || ends.size() != axes.size() ||
      steps.size() != axes.size()) {
    return Invalid("its starts, ends, axes and steps differ in number");
  }
  Tensor y = call.input(0);
  for (size_t i = 0; i < axes.size(); ++i) {
    SM_ASSIGN_OR_RETURN(
        y, SliceAxis(call, y, axes[i], starts[i], ends[i], steps[i]));
  }
  return call.Yield(std::move(y));
}

absl::Status RunSplit(Call& call) {
  const Tensor& x = call.input(0);
  SM_ASSIGN_OR_RETURN(const int axis,
                      ResolveAxis(call.node.Integer("axis", 0), x.rank()));
  const auto parts = static_cast<int64_t>(call.node.outputs.size());
  if (x.has_time_on(axis)) {
    if (parts == 1) return call.Yield(x);
    return MixesSteps("it splits the time axis");
  }
  SM_ASSIGN_OR_RETURN(std::vector<int64_t> sizes, call.Integers("split", 1));
  const int64_t total = x.shape[axis];
  if (sizes.empty()) {
    for (int64_t left = total, i = 0; i < parts; ++i) {
      sizes.push_back(std::min(left, (total + parts - 1) / parts));
      left -= sizes.back();
    }
  }
  int64_t end = 0;
  for (const int64_t size : sizes) end += size < 0 ? total + 1 : size;
  if (end != total || sizes.size() != call.node.outputs.size() ||
      call.node.Integer("num_outputs", parts) != parts) {
    return Invalid("its ", parts, " parts do not make up ", total, " elements");
  }
  int64_t next = 0;
  for (const int64_t size : sizes) {
    std::vector<int64_t> indices(size);
    for (int64_t& index : indices) index = next++;
    call.outputs.push_back(Select(x, axis, std::move(indices)));
  }
  return absl::OkStatus();
}

// The frame at one index of the time axis.
absl::StatusOr<Tensor> GatherStep(Call& call, const Tensor& x, int axis,
                                  const Elements& indices) {
  if (indices.size() != 1) {
    return MixesSteps("it picks particular steps of the time axis");
  }
  if (indices[0] == Element::Length(kCurrentStep) && x.shape[axis] == 1) {
    if (x.time && x.time->before != 0) return NeedsFuture();
    return Tensor(x.shape, x.elements());
  }
  SM_ASSIGN_OR_RETURN(const int64_t index,
                      ResolveIndex(indices[0], x.FullShape()[axis]));
  return SliceTime(call, x, index, index + 1);
}

absl::Status RunGather(Call& call) {
  const Tensor& x = call.input(0);
  const Tensor& given = call.input(1);
  SM_RETURN_IF_ERROR(call.RequireConstant(1));
  SM_ASSIGN_OR_RETURN(const int axis,
                      ResolveAxis(call.node.Integer("axis", 0), x.rank()));
  Shape shape = x.shape;
  shape.insert(shape.erase(shape.begin() + axis), given.shape.begin(),
               given.shape.end());
  SM_RETURN_IF_ERROR(call.CheckSize(shape));
  Tensor y;
  if (x.has_time_on(axis)) {
    SM_ASSIGN_OR_RETURN(y, GatherStep(call, x, axis, given.elements()));
  } else {
    if (given.time || AnyLength(given.elements())) return UsesLength();
    std::vector<int64_t> indices;
    for (const Element index : given.elements()) {
      SM_ASSIGN_OR_RETURN(indices.emplace_back(),
                          ResolveIndex(index, x.shape[axis]));
    }
    y = Select(x, axis, std::move(indices));
    if (y.time && y.time->axis > axis) y.time->axis += given.rank() - 1;
  }
  y.shape = shape;
  return call.Yield(std::move(y));
}

// How exporters write an assignment to part of a tensor.
absl::Status RunScatterNd(Call& call) {
  const Tensor& x = call.input(0);
  const Tensor& indices = call.input(1);
  const Tensor& updates = call.input(2);
  SM_RETURN_IF_ERROR(call.RequireConstant(1));
  if (call.node.String("reduction", "none") != "none") {
    return Invalid("a reduction is not supported");
  }
  if (x.time || indices.time || updates.time) {
    return MixesSteps("it assigns to particular steps of the time axis");
  }
  const int64_t depth = indices.rank() == 0 ? 0 : indices.shape.back();
  const Shape strides = Strides(x.shape);
  if (depth < 1 || depth > x.rank() ||
      indices.size() / depth * strides[depth - 1] != updates.size()) {
    return Invalid("its indices and updates do not fit together");
  }
  const int64_t run = strides[depth - 1];
  Elements y = x.elements();
  for (int64_t i = 0; i < indices.size() / depth; ++i) {
    int64_t offset = 0;
    for (int axis = 0; axis < depth; ++axis) {
      SM_ASSIGN_OR_RETURN(
          const int64_t index,
          ResolveIndex(indices.elements()[i * depth + axis], x.shape[axis]));
      offset += index * strides[axis];
    }
    std::copy_n(updates.elements().begin() + i * run, run, y.begin() + offset);
  }
  return call.Yield(ShapedLike(x, std::move(y)));
}

// Joining equal constant frames to a sequence is padding it.
absl::Status ConcatAlongTime(Call& call, int axis) {
  const auto sequence =
      std::find_if(call.inputs.begin(), call.inputs.end(),
                   [](const Tensor* part) { return part->time.has_value(); });
  Tensor y = **sequence;
  for (auto part = sequence + 1; part != call.inputs.end(); ++part) {
    if ((*part)->time) return MixesSteps("it joins sequences end to end");
    SM_ASSIGN_OR_RETURN(y, PadTime(call, y, 0, (*part)->shape[axis], {}));
  }
  for (auto part = sequence; part != call.inputs.begin();) {
    const Tensor& padding = **--part;
    const int64_t frames = padding.shape[axis];
    if (frames == 0) continue;
    // The model carries its own history, so it can run with no time axis.
    if (!padding.is_constant()) {
      return Invalid("it puts computed frames ahead of the time axis");
    }
    if (Select(padding, axis, Steps(frames, 0)).elements() !=
        padding.elements()) {
      return MixesSteps("it pads the time axis with frames that differ");
    }
    SM_ASSIGN_OR_RETURN(
        y, PadTime(call, y, frames, 0, Select(padding, axis, {0}).elements()));
  }
  return call.Yield(std::move(y));
}

absl::Status RunConcat(Call& call) {
  Shape shape = call.input(0).shape;
  if (!call.node.Has("axis")) return Invalid("it has no axis");
  SM_ASSIGN_OR_RETURN(const int axis, ResolveAxis(call.node.Integer("axis", 0),
                                                  call.input(0).rank()));
  shape[axis] = 0;
  std::optional<TimeAxis> time;
  for (const Tensor* part : call.inputs) {
    Shape fitted = part->shape;
    if (fitted.size() == shape.size()) fitted[axis] = shape[axis];
    if (fitted != shape) {
      return Invalid("shapes ", ShapeName(call.input(0).shape), " and ",
                     ShapeName(part->shape), " cannot be joined");
    }
    shape[axis] += part->shape[axis];
    SM_ASSIGN_OR_RETURN(time, CommonTime(time, part->time));
  }
  if (time && time->axis == axis) return ConcatAlongTime(call, axis);
  SM_RETURN_IF_ERROR(call.CheckSize(shape));
  const int64_t outer = Count(absl::MakeConstSpan(shape).first(axis));
  Elements y;
  for (int64_t i = 0; i < outer && Count(shape) != 0; ++i) {
    for (const Tensor* part : call.inputs) {
      const int64_t run = part->size() / outer;
      const auto first = part->elements().begin() + i * run;
      y.insert(y.end(), first, first + run);
    }
  }
  return call.Yield({shape, std::move(y), time});
}

// The index that position `i` of a padded axis reads.
int64_t PaddedIndex(const std::string& mode, int64_t i, int64_t size) {
  if (i >= 0 && i < size) return i;
  if (mode == "constant" || size == 0) return kOutside;
  if (mode == "wrap") return (i % size + size) % size;
  if (mode == "edge" || size == 1) return i < 0 ? 0 : size - 1;
  const int64_t phase = std::abs(i) % (2 * size - 2);
  return phase < size ? phase : 2 * size - 2 - phase;
}

absl::StatusOr<Tensor> PadAxis(Call& call, const Tensor& x, int axis,
                               int64_t before, int64_t after, Element fill) {
  const std::string mode = call.node.String("mode", "constant");
  const auto positive = [](int64_t n) { return std::max<int64_t>(n, 0); };
  if (x.has_time_on(axis)) {
    Elements lead(x.size(), fill);
    if (before > 0 && mode == "edge") {
      SM_ASSIGN_OR_RETURN(lead, FirstFrame(x));
    } else if (before > 0 && mode != "constant") {
      return NeedsFuture();
    }
    SM_ASSIGN_OR_RETURN(const Tensor y, PadTime(call, x, positive(before),
                                                positive(after), lead));
    return SliceTime(call, y, positive(-before),
                     y.FullShape()[axis] - positive(-after));
  }
  Shape shape = x.shape;
  shape[axis] += before + after;
  SM_RETURN_IF_ERROR(call.CheckSize(shape));
  // Negative pads cut first, and the others extend what is left.
  const int64_t first = positive(-before);
  const int64_t kept = positive(x.shape[axis] - first - positive(-after));
  std::vector<int64_t> indices(shape[axis]);
  for (int64_t i = 0; i < shape[axis]; ++i) {
    const int64_t index = PaddedIndex(mode, i - positive(before), kept);
    indices[i] = index == kOutside ? kOutside : first + index;
  }
  return Select(x, axis, std::move(indices), fill);
}

absl::Status CheckPad(const FileNode& node, const KnownInputs& /*inputs*/) {
  const std::string mode = node.String("mode", "constant");
  for (const char* known : {"constant", "reflect", "edge", "wrap"}) {
    if (mode == known) return absl::OkStatus();
  }
  return Invalid(Describe("mode", mode), " is unknown");
}

absl::Status RunPad(Call& call) {
  Tensor y = call.input(0);
  SM_ASSIGN_OR_RETURN(const auto pads, call.Integers("pads", 1));
  SM_ASSIGN_OR_RETURN(const double fill, call.Number("value", 2, 0));
  SM_ASSIGN_OR_RETURN(const auto axes, AxesOrFirst(call, 3, y.shape.size()));
  if (pads.size() != 2 * axes.size()) {
    return Invalid("it has ", pads.size(), " pads for ", axes.size(), " axes");
  }
  for (size_t i = 0; i < axes.size(); ++i) {
    const int64_t after = pads[axes.size() + i];
    if (pads[i] == 0 && after == 0) continue;
    SM_ASSIGN_OR_RETURN(
        y, PadAxis(call, y, axes[i], pads[i], after, Element::Number(fill)));
  }
  return call.Yield(std::move(y));
}

}  // namespace

std::vector<Operator> IndexingOperators() {
  constexpr int kLengths = Operator::kTakesLengths;
  return {
      {"Slice", RunSlice, 1, 5, "starts ends axes", kLengths},
      {"Split", RunSplit, 1, 2, "axis split num_outputs"},
      {"Gather", RunGather, 2, 2, "axis", kLengths},
      {"ScatterND", RunScatterNd, 3, 3, "reduction"},
      {"Concat", RunConcat, 1, Operator::kAny, "axis"},
      {"Pad", RunPad, 1, 4, "mode pads value", Operator::kNone, CheckPad},
  };
}

}  // namespace sparse_matmul::internal::onnx_import
