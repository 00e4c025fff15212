// Operators that select, join and pad elements.

#include "tools/import/front/layers/indexing.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <utility>
#include <vector>

#include "layers/limits.h"
#include "numerics/platform/errors.h"
#include "numerics/platform/status_macros.h"
#include "tools/import/front/layers/broadcast.h"
#include "tools/import/front/layers/integers.h"
#include "tools/import/front/layers/joining.h"
#include "tools/import/front/layers/reshaping.h"
#include "tools/import/front/passes/fold_constants.h"
#include "tools/import/front/time/length.h"
#include "tools/import/front/time/time_axis.h"
#include "tools/import/front/time/traced_length.h"
#include "tools/import/tflite/call.h"

namespace sparse_matmul::internal::importer::tflite_reader {
namespace {

Element ToTheEnd() { return Element::Integer(INT32_MAX); }

Element Plus(Element a, Element b) {
  return FoldConstants(BinaryFunction::kAdd, a, b);
}

// A converter writes out the size of an axis that is kept whole.
Element EndOf(const Context& context, const Tensor& x, int axis, Element last) {
  const int64_t steps = x.has_time_on(axis) ? TracedSteps(context, x) : 0;
  return steps > 0 && last == Element::Integer(steps * x.frames()) ? ToTheEnd()
                                                                   : last;
}

absl::Status RunSlice(Call& call) {
  Tensor y = call.input(0);
  SM_ASSIGN_OR_RETURN(const Elements begins, call.List(1));
  SM_ASSIGN_OR_RETURN(const Elements sizes, call.List(2));
  if (begins.size() != y.shape.size() || sizes.size() != y.shape.size())
    return Invalid("its bounds do not fit shape ", ShapeName(y.shape));
  for (int axis = 0; axis < y.rank(); ++axis) {
    const Element last = sizes[axis] == Element::Integer(-1)
                             ? ToTheEnd()
                             : Plus(begins[axis], sizes[axis]);
    SM_ASSIGN_OR_RETURN(y, SliceAxis(call.context, y, axis, begins[axis],
                                     EndOf(call.context, y, axis, last), 1));
  }
  return call.Yield(std::move(y));
}

// One item of a STRIDED_SLICE's lists, and its bit of each mask.
struct Slicer {
  bool In(int mask) const {
    return (static_cast<unsigned>(mask) >> place & 1) != 0;
  }

  absl::StatusOr<Tensor> Apply(Context& context, const Tensor& x, int axis,
                               const schema::SliceOptions& masks) const {
    if (axis >= x.rank()) return Invalid("it slices more axes than there are");
    Element begin = first;
    Element end = masks.ends_are_sizes() ? Plus(first, last) : last;
    if (In(masks.begin_mask())) begin = Element::Integer(step > 0 ? 0 : -1);
    if (In(masks.end_mask()))
      end = step > 0 ? ToTheEnd() : Element::Integer(INT32_MIN);
    if (!In(masks.shrink_mask()))
      return SliceAxis(context, x, axis, begin, EndOf(context, x, axis, end),
                       step);
    return GatherAlong(context, x, axis, {{}, {begin}});
  }

  size_t place;
  Element first;
  Element last;
  int64_t step;
};

absl::Status RunStridedSlice(Call& call) {
  const auto& masks = OrDefault(call.table().options_as_Slice());
  SM_ASSIGN_OR_RETURN(const Elements firsts, call.List(1));
  SM_ASSIGN_OR_RETURN(const Elements lasts, call.List(2));
  SM_ASSIGN_OR_RETURN(const auto steps, call.Integers(3));
  if (firsts.size() != steps.size() || lasts.size() != steps.size() ||
      steps.size() > kMaxImportRank)
    return Invalid("its bounds and strides differ in number");
  std::vector<Slicer> slicers;
  slicers.reserve(steps.size());
  for (size_t i = 0; i < steps.size(); ++i)
    slicers.push_back({i, firsts[i], lasts[i], steps[i]});
  Tensor y = call.input(0);
  int axis = 0;
  for (auto slicer = slicers.begin(); slicer != slicers.end(); ++slicer) {
    if (slicer->In(masks.ellipsis_mask())) {
      const auto later =
          std::count_if(slicer + 1, slicers.end(), [&](const Slicer& other) {
            return !other.In(masks.new_axis_mask());
          });
      axis = std::max(axis, y.rank() - static_cast<int>(later));
    } else if (slicer->In(masks.new_axis_mask())) {
      SM_ASSIGN_OR_RETURN(y, Unsqueeze(call.context, y, {axis++}));
    } else {
      SM_ASSIGN_OR_RETURN(y, slicer->Apply(call.context, y, axis, masks));
      if (!slicer->In(masks.shrink_mask())) ++axis;
    }
  }
  return call.Yield(std::move(y));
}

absl::Status RunSplit(Call& call) {
  SM_ASSIGN_OR_RETURN(const int axis, call.Axis(0, call.input(1).rank()));
  return call.YieldAll(SplitAxis(
      call.input(1), axis, static_cast<int64_t>(call.node.outputs.size()), {}));
}

absl::Status RunSplitBySizes(Call& call) {
  const Tensor& x = call.input(0);
  SM_ASSIGN_OR_RETURN(const int axis, call.Axis(2, x.rank()));
  SM_ASSIGN_OR_RETURN(std::vector<int64_t> sizes, call.Integers(1));
  int64_t rest = x.shape[axis];
  for (const int64_t size : sizes) rest -= std::max<int64_t>(size, 0);
  std::replace(sizes.begin(), sizes.end(), int64_t{-1}, rest);
  return call.YieldAll(SplitAxis(x, axis,
                                 static_cast<int64_t>(call.node.outputs.size()),
                                 std::move(sizes)));
}

absl::Status RunUnpack(Call& call) {
  const Tensor& x = call.input(0);
  SM_ASSIGN_OR_RETURN(
      const int axis,
      ResolveAxis(OrDefault(call.table().options_as_Unpack()).second(),
                  x.rank()));
  const auto count = static_cast<int64_t>(call.node.outputs.size());
  if (x.has_time_on(axis)) {
    if (count != 1) return MixesSteps("it takes the time axis apart");
    return call.Yield(Squeeze(call.context, x, {axis}));
  }
  if (count != x.shape[axis])
    return Invalid("its outputs do not fit shape ", ShapeName(x.shape));
  for (int64_t i = 0; i < count; ++i)
    SM_RETURN_IF_ERROR(
        call.Yield(Squeeze(call.context, TakeIndices(x, axis, {i}), {axis})));
  return absl::OkStatus();
}

absl::Status RequireAllInputs(const Call& call) {
  if (std::count(call.inputs.begin(), call.inputs.end(), nullptr) == 0)
    return absl::OkStatus();
  return Invalid("an input is missing");
}

absl::Status RunConcatenation(Call& call) {
  SM_RETURN_IF_ERROR(RequireAllInputs(call));
  const auto& options = OrDefault(call.table().options_as_Concatenation());
  SM_ASSIGN_OR_RETURN(const int axis,
                      ResolveAxis(options.integer(), call.input(0).rank()));
  return call.Yield(Concatenate(call.context, call.inputs, axis),
                    options.function());
}

absl::Status RunPack(Call& call) {
  SM_RETURN_IF_ERROR(RequireAllInputs(call));
  SM_ASSIGN_OR_RETURN(
      const int axis,
      ResolveAxis(OrDefault(call.table().options_as_Pack()).second(),
                  call.input(0).rank() + 1));
  Tensors parts(call.inputs.size());
  LayerInputs inputs;
  for (size_t i = 0; i < parts.size(); ++i) {
    SM_ASSIGN_OR_RETURN(parts[i],
                        Unsqueeze(call.context, call.input(i), {axis}));
    inputs.push_back(&parts[i]);
  }
  return call.Yield(Concatenate(call.context, inputs, axis));
}

// Reflects `x` about its outer edges, so that they repeat.
absl::StatusOr<Tensor> PadSymmetrically(const Context& context, const Tensor& x,
                                        int axis, const PadOptions& options) {
  const int64_t size = x.shape[axis];
  if (x.has_time_on(axis)) return NeedsFuture();
  if (std::max(options.before, options.after) > size)
    return Invalid("it pads by more than its input");
  SM_RETURN_IF_ERROR(context.CheckSize({3, x.size()}));
  std::vector<int64_t> indices;
  for (int64_t i = -options.before; i < size + options.after; ++i)
    indices.push_back(i < 0 ? -1 - i : std::min(i, 2 * size - 1 - i));
  return TakeIndices(x, axis, std::move(indices));
}

template <PadMode kMode>
absl::Status RunPad(Call& call) {
  Tensor y = call.input(0);
  SM_ASSIGN_OR_RETURN(const auto pads, call.Integers(1));
  if (pads.size() != 2 * y.shape.size() ||
      std::any_of(pads.begin(), pads.end(),
                  [](int64_t pad) { return pad < 0; }))
    return Invalid("its pads do not fit shape ", ShapeName(y.shape));
  Elements fill(1);
  if (call.has(2)) {
    SM_ASSIGN_OR_RETURN(fill, call.List(2));
  }
  if (fill.size() != 1) return Invalid("its value must be one number");
  const bool symmetric = kMode == PadMode::kReflect &&
                         OrDefault(call.table().options_as_MirrorPad()).first();
  for (int axis = 0; axis < y.rank(); ++axis) {
    const PadOptions options{pads[size_t{2} * axis], pads[size_t{2} * axis + 1],
                             kMode, fill[0]};
    if (options.before == 0 && options.after == 0) continue;
    SM_ASSIGN_OR_RETURN(
        y, symmetric ? PadSymmetrically(call.context, y, axis, options)
                     : PadAxis(call.context, y, axis, options));
  }
  return call.Yield(std::move(y));
}

absl::StatusOr<Tensor> Take(Context& context, const Tensor& x, int axis,
                            const Tensor& indices) {
  return indices.is_constant() ? GatherAlong(context, x, axis, indices)
                               : LookUp(context, x, axis, indices);
}

absl::Status RunGather(Call& call) {
  const auto& options = OrDefault(call.table().options_as_Gather());
  if (options.second() != 0) return Invalid("batch_dims is not supported");
  SM_ASSIGN_OR_RETURN(const int axis,
                      ResolveAxis(options.first(), call.input(0).rank()));
  return call.Yield(Take(call.context, call.input(0), axis, call.input(1)));
}

absl::Status RunEmbedding(Call& call) {
  SM_ASSIGN_OR_RETURN(const int axis, ResolveAxis(0, call.input(1).rank()));
  return call.Yield(Take(call.context, call.input(1), axis, call.input(0)));
}

// The last axis of the indices holds places along the first axes of the input.
absl::Status RunGatherPlaces(Call& call) {
  const Tensor& x = call.input(0);
  SM_ASSIGN_OR_RETURN(const auto indices, call.Integers(1));
  Shape shape = call.input(1).shape;
  if (shape.empty() || shape.back() < 1 || shape.back() > x.rank())
    return Invalid("its indices do not fit shape ", ShapeName(x.shape));
  if (x.time) return LosesTime("it gathers across the time axis");
  const size_t depth = shape.back();
  const Shape strides = Strides(x.shape);
  std::vector<int64_t> places(indices.size() / depth);
  for (size_t i = 0; i < indices.size(); ++i) {
    if (indices[i] < 0 || indices[i] >= x.shape[i % depth])
      return Invalid("an index is out of range");
    places[i / depth] += indices[i] * strides[i % depth];
  }
  shape.pop_back();
  shape.insert(shape.end(), x.shape.begin() + static_cast<ptrdiff_t>(depth),
               x.shape.end());
  SM_RETURN_IF_ERROR(call.context.CheckSize(shape));
  return call.Yield(Tensor(
      shape, Pick(x.elements(), {places, Steps(strides[depth - 1], 1)})));
}

absl::Status RunReverse(Call& call) {
  Tensor y = call.input(0);
  SM_ASSIGN_OR_RETURN(const auto given, call.Integers(1));
  SM_ASSIGN_OR_RETURN(const auto axes, ResolveAxes(given, y.rank()));
  for (const int axis : axes) {
    SM_ASSIGN_OR_RETURN(y,
                        SliceAxis(call.context, y, axis, Element::Integer(-1),
                                  Element::Integer(INT32_MIN), -1));
  }
  return call.Yield(std::move(y));
}

// Assigns its second input to a part of its first.
absl::Status RunUpdateSlice(Call& call) {
  const Tensor& x = call.input(0);
  const Tensor& update = call.input(1);
  SM_ASSIGN_OR_RETURN(const auto starts, call.Integers(2));
  if (x.time || update.time)
    return LosesTime("it assigns across the time axis");
  if (update.rank() != x.rank() || starts.size() != x.shape.size())
    return Invalid("its update does not fit shape ", ShapeName(x.shape));
  Offsets offsets = OffsetsOf(update.shape);
  for (int axis = 0; axis < x.rank(); ++axis) {
    const int64_t room = x.shape[axis] - update.shape[axis];
    if (room < 0) return Invalid("its update is larger than its input");
    offsets[axis].insert(offsets[axis].begin(),
                         std::clamp<int64_t>(starts[axis], 0, room), kOutside);
    offsets[axis].resize(x.shape[axis], kOutside);
  }
  const Element kept = Element::Symbolic(Symbol::kUnknown);
  Elements y = Pick(update.elements(), offsets, kept);
  for (size_t i = 0; i < y.size(); ++i) {
    if (y[i] == kept) y[i] = x.elements()[i];
  }
  return call.Yield(ShapedLike(x, std::move(y)));
}

}  // namespace

std::vector<Operator> IndexingOperators() {
  constexpr auto kMoves = Operator::Kind::kMoves;
  return {
      {65, "SLICE", RunSlice, 3, kMoves},
      {45, "STRIDED_SLICE", RunStridedSlice, 4, kMoves},
      {49, "SPLIT", RunSplit, 2, kMoves},
      {102, "SPLIT_V", RunSplitBySizes, 3, kMoves},
      {88, "UNPACK", RunUnpack, 1, kMoves},
      {2, "CONCATENATION", RunConcatenation, 1, kMoves},
      {83, "PACK", RunPack, 1, kMoves},
      {34, "PAD", RunPad<PadMode::kConstant>, 2, kMoves},
      {60, "PADV2", RunPad<PadMode::kConstant>, 2, kMoves},
      {100, "MIRROR_PAD", RunPad<PadMode::kReflect>, 2, kMoves},
      {36, "GATHER", RunGather, 2, kMoves},
      {7, "EMBEDDING_LOOKUP", RunEmbedding, 2, kMoves},
      {107, "GATHER_ND", RunGatherPlaces, 2, kMoves},
      {105, "REVERSE_V2", RunReverse, 2, kMoves},
      {151, "DYNAMIC_UPDATE_SLICE", RunUpdateSlice, 3, kMoves},
  };
}

}  // namespace sparse_matmul::internal::importer::tflite_reader
