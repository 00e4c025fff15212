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

#include "numerics/platform/errors.h"
#include "numerics/platform/status_macros.h"
#include "tools/import/onnx/broadcast.h"
#include "tools/import/onnx/fold.h"
#include "tools/import/onnx/length.h"
#include "tools/import/onnx/operators.h"
#include "tools/import/onnx/time_axis.h"
#include "tools/import/onnx/traced_length.h"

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
  y.unplaced = x.unplaced;
  return y;
}

absl::StatusOr<int64_t> ResolveIndex(Element element, int64_t size) {
  if (element.is_length()) return UsesLength();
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
  if (x.has_time_on(axis)) {
    if (step < 0) return NeedsFuture();
    if (step == 1) return SliceTime(call, x, first, last);
    call.findings.follows_time = true;
    return MixesSteps("it is strided along the time axis");
  }
  if (first.is_length() || last.is_length()) return UsesLength();
  const int64_t size = x.shape[axis];
  const auto bound = [&](Element given, int64_t low, int64_t high) {
    const int64_t index = given.integer();
    return std::min(std::max(index < 0 ? index + size : index, low), high);
  };
  const int64_t begin = bound(first, 0, step > 0 ? size : size - 1);
  const int64_t end =
      step > 0 ? bound(last, 0, size) : bound(last, -1, size - 1);
  std::vector<int64_t> indices;
  for (int64_t i = begin; step > 0 ? i < end : i > end; i += step) {
    indices.push_back(i);
  }
  // Dropping the only frame is how a shift along time starts.
  if (size == 1 && step == 1 && last.integer() < 0 && !x.is_constant()) {
    call.findings.suspects_one_frame = true;
    if (x.unplaced) return SliceTime(call, Placed(x, axis), first, last);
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
    return LosesTime("it splits the time axis");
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
absl::StatusOr<Tensor> GatherStep(Call& call, const Tensor& x,
                                  const Tensor& indices) {
  if (indices.time) {
    return LosesTime("it picks steps of the time axis by their number");
  }
  if (indices.size() != 1) {
    return MixesSteps("it picks particular steps of the time axis");
  }
  SM_RETURN_IF_ERROR(RequireSingleFrame(x));
  const TimeAxis time = x.time.value_or(TimeAxis{});
  const Element index = indices.elements()[0];
  if (index == Element::Symbolic(Symbol::kTurn, 1, 0)) {
    if (time.before != 0) return NeedsFuture();
    if (AnyLength(x.elements())) return UsesLength();
    call.findings.read_turn = true;
    return Tensor(x.shape, x.elements());
  }
  if (TracedFrames(call, time) == 1 && !index.is_length()) {
    SM_RETURN_IF_ERROR(ResolveIndex(index, 1).status());
    return Unplaced(x);
  }
  const Element next =
      index == Element::Number(-1)
          ? Element::Integer(kLongestSequence)
          : Fold(BinaryFunction::kAdd, index, Element::Number(1));
  SM_ASSIGN_OR_RETURN(Tensor y, SliceTime(call, x, index, next));
  if (y.time) return MixesSteps("it picks particular steps of the time axis");
  return y;
}

absl::Status RunGather(Call& call) {
  Tensor x = call.input(0);
  const Tensor& given = call.input(1);
  SM_RETURN_IF_ERROR(call.RequireConstant(1));
  SM_ASSIGN_OR_RETURN(const int axis,
                      ResolveAxis(call.node.Integer("axis", 0), x.rank()));
  Shape shape = x.shape;
  shape.insert(shape.erase(shape.begin() + axis), given.shape.begin(),
               given.shape.end());
  SM_RETURN_IF_ERROR(call.CheckSize(shape));
  if (AnyLength(given.elements())) x = Placed(x, axis);
  Tensor y;
  if (x.has_time_on(axis)) {
    SM_ASSIGN_OR_RETURN(y, GatherStep(call, x, given));
  } else {
    if (given.time && !x.is_constant()) {
      return LosesTime("its indices run along the time axis");
    }
    if (given.time) return UsesLength();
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
    return LosesTime("it assigns to particular steps of the time axis");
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

// Puts a cache that the model carries ahead of the sequence. Such a model runs
// on one frame at a time, so the result only serves to examine what follows.
absl::StatusOr<Tensor> JoinCache(Call& call, const Tensor& cache, Tensor y) {
  if (cache.from_last_step) return NeedsFuture();
  SM_RETURN_IF_ERROR(RequireSingleFrame(y));
  for (const Element element : cache.elements()) {
    if (element.is_constant()) continue;
    call.findings.caches.try_emplace(element.value(), DescribeNode(call.node));
  }
  TimeAxis time = y.time.value_or(TimeAxis{});
  time.before += cache.shape[time.axis];
  time.cached += cache.shape[time.axis];
  y.time = time;
  y.lead = nullptr;
  call.refusal = LosesTime("it puts computed frames ahead of the time axis");
  return y;
}

// Joining equal constant frames to a sequence is padding it.
absl::Status ConcatAlongTime(Call& call, const std::vector<Tensor>& parts,
                             int axis) {
  const auto sequence =
      std::find_if(parts.begin(), parts.end(),
                   [](const Tensor& part) { return part.time.has_value(); });
  Tensor y = *sequence;
  for (auto part = sequence + 1; part != parts.end(); ++part) {
    if (part->time) return LosesTime("it joins sequences end to end");
    SM_ASSIGN_OR_RETURN(y, PadTime(call, y, 0, part->shape[axis], {}));
  }
  for (auto part = sequence; part != parts.begin();) {
    const Tensor& padding = *--part;
    const int64_t frames = padding.shape[axis];
    if (frames == 0) continue;
    if (!padding.is_constant()) {
      SM_ASSIGN_OR_RETURN(y, JoinCache(call, padding, y));
      continue;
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

// The inputs of a Concat, as they are read in a model exported on one frame.
std::vector<Tensor> PartsOfOneFrame(const Call& call, int axis) {
  std::vector<Tensor> parts;
  bool constants = true;  // Of the parts so far.
  for (const Tensor* given : call.inputs) {
    Tensor& part = parts.emplace_back(*given);
    if (part.is_constant() || part.rank() <= axis) continue;
    if (constants && parts.size() > 1 && given == call.inputs.back() &&
        part.shape[axis] == 1 && !part.has_time_on(axis)) {
      call.findings.suspects_one_frame = true;
      part = Placed(part, axis);
    } else if (!constants && part.has_time_on(axis) &&
               TracedFrames(call, *part.time) == 1) {
      // What comes before it is the model's own cache.
      part = Unplaced(part);
    }
    constants = false;
  }
  return parts;
}

absl::Status RunConcat(Call& call) {
  if (!call.node.Has("axis")) return Invalid("it has no axis");
  SM_ASSIGN_OR_RETURN(const int axis, ResolveAxis(call.node.Integer("axis", 0),
                                                  call.input(0).rank()));
  std::vector<Tensor> parts = PartsOfOneFrame(call, axis);
  std::optional<TimeAxis> time;
  for (const Tensor& part : parts) {
    SM_ASSIGN_OR_RETURN(time, CommonTime(time, part.time));
  }
  for (Tensor& part : parts) {
    if (time && time->axis != axis) {
      part = WithoutTracedFrames(call, part, *time);
    }
  }
  Shape shape = parts[0].shape;
  shape[axis] = 0;
  bool unplaced = false;
  for (const Tensor& part : parts) {
    Shape fitted = part.shape;
    if (fitted.size() == shape.size()) fitted[axis] = shape[axis];
    if (fitted != shape) {
      return Invalid("shapes ", ShapeName(parts[0].shape), " and ",
                     ShapeName(part.shape), " cannot be joined");
    }
    shape[axis] += part.shape[axis];
    unplaced = unplaced || part.unplaced;
  }
  if (time && time->axis == axis) return ConcatAlongTime(call, parts, axis);
  SM_RETURN_IF_ERROR(call.CheckSize(shape));
  const int64_t outer = Count(absl::MakeConstSpan(shape).first(axis));
  Elements elements;
  for (int64_t i = 0; i < outer && Count(shape) != 0; ++i) {
    for (const Tensor& part : parts) {
      const int64_t run = part.size() / outer;
      const auto first = part.elements().begin() + i * run;
      elements.insert(elements.end(), first, first + run);
    }
  }
  Tensor y(shape, std::move(elements), time);
  y.unplaced = unplaced;
  return call.Yield(std::move(y));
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

absl::StatusOr<Tensor> PadAxis(Call& call, Tensor x, int axis, int64_t before,
                               int64_t after, Element fill) {
  const std::string mode = call.node.String("mode", "constant");
  const auto positive = [](int64_t n) { return std::max<int64_t>(n, 0); };
  if (before > 0 && after <= 0 && x.shape[axis] == 1 && !x.has_time_on(axis) &&
      !x.is_constant()) {
    x = Placed(x, axis);
    call.findings.suspects_one_frame = true;
    if (mode == "edge" && !x.has_time_on(axis)) Forget(call, x);
  }
  if (x.has_time_on(axis)) {
    Elements lead(x.size(), fill);
    if (before > 0 && mode == "edge") {
      SM_ASSIGN_OR_RETURN(lead, FirstFrame(x));
    } else if (before > 0 && mode != "constant") {
      return NeedsFuture();
    }
    SM_ASSIGN_OR_RETURN(const Tensor y, PadTime(call, x, positive(before),
                                                positive(after), lead));
    return TrimTime(call, y, positive(-before), positive(-after));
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
  SM_ASSIGN_OR_RETURN(const Elements value, call.List("value", 2));
  if (AnyLength(value)) return UsesLength();
  if (value.size() > 1) return Invalid("its value must be one number");
  const Element fill = value.empty() ? Element() : value[0];
  SM_ASSIGN_OR_RETURN(const auto axes, AxesOrFirst(call, 3, y.shape.size()));
  if (pads.size() != 2 * axes.size()) {
    return Invalid("it has ", pads.size(), " pads for ", axes.size(), " axes");
  }
  for (size_t i = 0; i < axes.size(); ++i) {
    const int64_t after = pads[axes.size() + i];
    if (pads[i] == 0 && after == 0) continue;
    SM_ASSIGN_OR_RETURN(y, PadAxis(call, y, axes[i], pads[i], after, fill));
  }
  return call.Yield(std::move(y));
}

}  // namespace

std::vector<Operator> IndexingOperators() {
  constexpr int kLengths = Operator::kTakesLengths;
  return {
      {"Slice", RunSlice, 1, 5, "starts ends axes", kLengths},
      {"Split", RunSplit, 1, 2, "axis split num_outputs", kLengths},
      {"Gather", RunGather, 2, 2, "axis", kLengths},
      {"ScatterND", RunScatterNd, 3, 3, "reduction", kLengths},
      {"Concat", RunConcat, 1, Operator::kAny, "axis", kLengths},
      {"Pad", RunPad, 1, 4, "mode pads value", kLengths, CheckPad},
  };
}

}  // namespace sparse_matmul::internal::onnx_import
