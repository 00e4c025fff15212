// Operators that select, join and pad elements.

#include "tools/import/front/layers/indexing.h"

#include <cstddef>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "numerics/platform/errors.h"
#include "numerics/platform/status_macros.h"
#include "tools/import/front/layers/constants.h"
#include "tools/import/front/layers/integers.h"
#include "tools/import/front/layers/joining.h"
#include "tools/import/front/time/time_axis.h"
#include "tools/import/onnx/operators.h"

namespace sparse_matmul::internal::importer::onnx_reader {
namespace {

// The axes that input `i` names, or else the first `count`.
absl::StatusOr<std::vector<int>> AxesOrFirst(const Call& call, size_t i,
                                             size_t count) {
  SM_ASSIGN_OR_RETURN(std::vector<int64_t> axes, call.Integers("axes", i));
  if (axes.empty()) axes = Steps(static_cast<int64_t>(count), 1);
  return ResolveAxes(axes, call.input(0).rank());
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
        y, SliceAxis(call.context, y, axes[i], starts[i], ends[i], steps[i]));
  }
  return call.Yield(std::move(y));
}

absl::StatusOr<int> ReadAxis(const Call& call) {
  return ResolveAxis(call.node.Integer("axis", 0), call.input(0).rank());
}

absl::Status RunSplit(Call& call) {
  const Tensor& x = call.input(0);
  SM_ASSIGN_OR_RETURN(const int axis, ReadAxis(call));
  const auto parts = static_cast<int64_t>(call.node.outputs.size());
  std::vector<int64_t> sizes;
  // Along time, no sizes can be followed, and that is the fault to report.
  if (!x.has_time_on(axis)) {
    SM_ASSIGN_OR_RETURN(sizes, call.Integers("split", 1));
    if (call.node.Integer("num_outputs", parts) != parts) {
      return Invalid("its ", parts, " parts do not make up ", x.shape[axis],
                     " elements");
    }
  }
  return call.YieldAll(SplitAxis(x, axis, parts, std::move(sizes)));
}

absl::Status RunGather(Call& call) {
  SM_ASSIGN_OR_RETURN(const int axis, ReadAxis(call));
  if (!call.input(1).is_constant())
    return call.Yield(LookUp(call.context, call.input(0), axis, call.input(1)));
  return call.Yield(
      GatherAlong(call.context, call.input(0), axis, call.input(1)));
}

absl::Status RunGatherElements(Call& call) {
  SM_RETURN_IF_ERROR(call.RequireConstant(1));
  SM_ASSIGN_OR_RETURN(const int axis, ReadAxis(call));
  return call.Yield(TakeAlong(call.input(0), axis, call.input(1)));
}

absl::Status CheckScatter(const FileNode& node, const LayerInputs& /*inputs*/) {
  if (node.String("reduction", "none") == "none") return absl::OkStatus();
  return Invalid("a reduction is not supported");
}

absl::Status RunScatterElements(Call& call) {
  SM_RETURN_IF_ERROR(call.RequireConstant(1));
  SM_ASSIGN_OR_RETURN(const int axis, ReadAxis(call));
  return call.Yield(
      PutAlong(call.input(0), axis, call.input(1), call.input(2)));
}

// How exporters sort the lengths of a batch.
absl::Status RunTopK(Call& call) {
  SM_RETURN_IF_ERROR(call.RequireConstant(0));
  const Tensor& x = call.input(0);
  SM_ASSIGN_OR_RETURN(const int axis,
                      ResolveAxis(call.node.Integer("axis", -1), x.rank()));
  SM_ASSIGN_OR_RETURN(const double count, call.Number("k", 1, 0));
  SM_ASSIGN_OR_RETURN(const Tensor places,
                      PlacesOfTop(x, axis, ToInteger(count),
                                  call.node.Integer("largest", 1) != 0));
  SM_ASSIGN_OR_RETURN(const Tensor values, TakeAlong(x, axis, places));
  call.outputs = {WithType(values, TypeOf(x)), WithType(places, kInt64)};
  return absl::OkStatus();
}

// How exporters write an assignment to part of a tensor.
absl::Status RunScatterNd(Call& call) {
  SM_RETURN_IF_ERROR(call.RequireConstant(1));
  return call.Yield(Scatter(call.input(0), call.input(1), call.input(2)));
}

absl::Status RunConcat(Call& call) {
  if (!call.node.Has("axis")) return Invalid("it has no axis");
  SM_ASSIGN_OR_RETURN(const int axis, ReadAxis(call));
  return call.Yield(Concatenate(call.context, call.inputs, axis));
}

absl::StatusOr<PadMode> ReadPadMode(const FileNode& node) {
  const std::string mode = node.String("mode", "constant");
  if (mode == "constant") return PadMode::kConstant;
  if (mode == "reflect") return PadMode::kReflect;
  if (mode == "edge") return PadMode::kEdge;
  if (mode == "wrap") return PadMode::kWrap;
  return Invalid(Describe("mode", mode), " is unknown");
}

absl::Status CheckPad(const FileNode& node, const LayerInputs& /*inputs*/) {
  return ReadPadMode(node).status();
}

absl::Status RunPad(Call& call) {
  Tensor y = call.input(0);
  SM_ASSIGN_OR_RETURN(const PadMode mode, ReadPadMode(call.node));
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
    SM_ASSIGN_OR_RETURN(
        y, PadAxis(call.context, y, axes[i], {pads[i], after, mode, fill}));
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
      {"GatherElements", RunGatherElements, 2, 2, "axis", kLengths},
      {"ScatterND", RunScatterNd, 3, 3, "reduction", kLengths, CheckScatter},
      {"ScatterElements", RunScatterElements, 3, 3, "axis reduction", kLengths,
       CheckScatter},
      {"TopK", RunTopK, 1, 2, "axis k largest sorted", Operator::kSetsType},
      {"Concat", RunConcat, 1, Operator::kAny, "axis", kLengths},
      {"Pad", RunPad, 1, 4, "mode pads value", kLengths, CheckPad},
  };
}

}  // namespace sparse_matmul::internal::importer::onnx_reader
