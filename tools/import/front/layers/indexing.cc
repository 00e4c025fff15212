#include "tools/import/front/layers/indexing.h"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <utility>
#include <vector>

#include "layers/model/ops/operations.h"
#include "numerics/platform/errors.h"
#include "numerics/platform/status_macros.h"
#include "tools/import/front/layers/broadcast.h"
#include "tools/import/front/passes/fold_constants.h"
#include "tools/import/front/time/frames.h"
#include "tools/import/front/time/length.h"
#include "tools/import/front/time/time_axis.h"
#include "tools/import/front/time/traced_length.h"

namespace sparse_matmul::internal::importer {
namespace {

absl::StatusOr<int64_t> ResolveIndex(Element element, int64_t size) {
  if (element.is_length()) return UsesLength();
  const int64_t index = element.integer();
  if (index < -size || index >= size) {
    return Invalid("index ", index, " is out of range");
  }
  return index < 0 ? index + size : index;
}

// The frame at one index of the time axis.
absl::StatusOr<Tensor> GatherStep(Context& context, const Tensor& x,
                                  const Tensor& indices) {
  if (indices.time) {
    return LosesTime("it picks steps of the time axis by their number");
  }
  if (indices.size() != 1) {
    return MixesSteps("it picks particular steps of the time axis");
  }
  const TimeAxis time = x.time.value_or(TimeAxis{});
  const Element index = indices.elements()[0];
  if (index == Element::Symbolic(Symbol::kTurn, 1, 0)) {
    SM_RETURN_IF_ERROR(RequireSingleFrame(x));
    if (time.before != 0) return NeedsFuture();
    if (AnyLength(x.elements())) return UsesLength();
    context.findings.read_turn = true;
    return Tensor(x.shape, x.elements());
  }
  if (TracedSteps(context, x) == 1 && !index.is_length()) {
    SM_RETURN_IF_ERROR(RequireSingleFrame(x));
    SM_RETURN_IF_ERROR(ResolveIndex(index, 1).status());
    return HideTime(x);
  }
  const Element next =
      index == Element::Number(-1)
          ? Element::Integer(kLongestSequence)
          : FoldConstants(BinaryFunction::kAdd, index, Element::Number(1));
  SM_ASSIGN_OR_RETURN(Tensor y, SliceTime(context, x, index, next));
  if (y.time) return MixesSteps("it picks particular steps of the time axis");
  return y;
}

// Where in `x` each of `indices` points.
absl::StatusOr<std::vector<int64_t>> PlacesAlong(const Tensor& x, int axis,
                                                 const Tensor& indices) {
  if (x.time || indices.time)
    return LosesTime("it picks steps of the time axis by their number");
  if (indices.rank() != x.rank())
    return Invalid("its indices do not fit its input");
  const Shape strides = Strides(x.shape);
  std::vector<int64_t> places;
  for (int64_t i = 0; i < indices.size(); ++i) {
    int64_t place = 0;
    int64_t rest = i;
    for (int each = x.rank(); each-- > 0; rest /= indices.shape[each]) {
      const Element index = each == axis
                                ? indices.elements()[i]
                                : Element::Integer(rest % indices.shape[each]);
      SM_ASSIGN_OR_RETURN(const int64_t at, ResolveIndex(index, x.shape[each]));
      place += at * strides[each];
    }
    places.push_back(place);
  }
  return places;
}

}  // namespace

Tensor TakeIndices(const Tensor& x, int axis, std::vector<int64_t> indices,
                   Element fill) {
  const int64_t stride = Strides(x.shape)[axis];
  for (int64_t& index : indices) {
    if (index != kOutside) index *= stride;
  }
  Offsets offsets = OffsetsOf(x.shape);
  offsets[axis] = std::move(indices);
  Tensor y = Pick(x, offsets, fill);
  if (x.pad_frame) {
    y.pad_frame =
        std::make_shared<const Elements>(Pick(*x.pad_frame, offsets, fill));
  }
  y.from_last_step = x.from_last_step;
  y.time_is_hidden = x.time_is_hidden;
  return y;
}

absl::StatusOr<Tensor> SliceAxis(Context& context, const Tensor& x, int axis,
                                 Element first, Element last, int64_t step) {
  if (step == 0) return Invalid("a step is zero");
  if (x.has_time_on(axis)) {
    if (step < 0) return NeedsFuture();
    SM_ASSIGN_OR_RETURN(Tensor y, SliceTime(context, x, first, last));
    if (step == 1 || !y.time) return y;
    SM_ASSIGN_OR_RETURN(const Tensor covered,
                        CoverWindows(context, y, /*reach=*/0, step));
    return TakeIndices(covered, axis,
                       Steps((covered.shape[axis] - 1) / step + 1, step));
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
    context.findings.suspects_one_frame = true;
    if (x.time_is_hidden)
      return SliceTime(context, AssumeTimeOn(x, axis), first, last);
  }
  return TakeIndices(x, axis, std::move(indices));
}

absl::StatusOr<std::vector<Tensor>> SplitAxis(const Tensor& x, int axis,
                                              int64_t parts,
                                              std::vector<int64_t> sizes) {
  if (x.has_time_on(axis)) {
    if (parts == 1) return std::vector{x};
    return LosesTime("it splits the time axis");
  }

  const int64_t total = x.shape[axis];
  if (sizes.empty()) {
    for (int64_t left = total, i = 0; i < parts; ++i) {
      sizes.push_back(std::min(left, (total + parts - 1) / parts));
      left -= sizes.back();
    }
  }
  int64_t end = 0;
  for (const int64_t size : sizes) end += size < 0 ? total + 1 : size;
  if (end != total || static_cast<int64_t>(sizes.size()) != parts) {
    return Invalid("its ", parts, " parts do not make up ", total, " elements");
  }
  std::vector<Tensor> outputs;
  int64_t next = 0;
  for (const int64_t size : sizes) {
    std::vector<int64_t> indices(size);
    for (int64_t& index : indices) index = next++;
    outputs.push_back(TakeIndices(x, axis, std::move(indices)));
  }
  return outputs;
}

absl::StatusOr<Tensor> GatherAlong(Context& context, Tensor x, int axis,
                                   const Tensor& given) {
  Shape shape = x.shape;
  shape.insert(shape.erase(shape.begin() + axis), given.shape.begin(),
               given.shape.end());
  SM_RETURN_IF_ERROR(context.CheckSize(shape));
  if (AnyLength(given.elements())) x = AssumeTimeOn(x, axis);
  Tensor y;
  if (x.has_time_on(axis)) {
    SM_ASSIGN_OR_RETURN(y, GatherStep(context, x, given));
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
    y = TakeIndices(x, axis, std::move(indices));
    if (y.time && y.time->axis > axis) y.time->axis += given.rank() - 1;
  }
  y.shape = shape;
  return y;
}

absl::StatusOr<Tensor> Scatter(const Tensor& x, const Tensor& indices,
                               const Tensor& updates) {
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
  return ShapedLike(x, std::move(y));
}

absl::StatusOr<Tensor> TakeAlong(const Tensor& x, int axis,
                                 const Tensor& indices) {
  SM_ASSIGN_OR_RETURN(const auto places, PlacesAlong(x, axis, indices));
  return Tensor(indices.shape, Pick(x.elements(), {places}));
}

absl::StatusOr<Tensor> PutAlong(const Tensor& x, int axis,
                                const Tensor& indices, const Tensor& updates) {
  SM_ASSIGN_OR_RETURN(const auto places, PlacesAlong(x, axis, indices));
  if (updates.time)
    return LosesTime("it assigns to particular steps of the time axis");
  if (updates.shape != indices.shape)
    return Invalid("its indices and updates do not fit together");
  Elements y = x.elements();
  for (size_t i = 0; i < places.size(); ++i)
    y[places[i]] = updates.elements()[i];
  return ShapedLike(x, std::move(y));
}

absl::StatusOr<Tensor> PlacesOfTop(const Tensor& x, int axis, int64_t count,
                                   bool largest) {
  if (x.time) return LosesTime("it sorts what runs along the time axis");
  const int64_t size = x.shape[axis];
  if (count < 1 || count > size || x.size() == 0)
    return Invalid("it cannot take ", count, " of ", size, " elements");
  const int64_t stride = Strides(x.shape)[axis];
  Elements places(x.size() / size * count);
  for (int64_t run = 0; run < x.size() / size; ++run) {
    const Element* first =
        &x.elements()[run / stride * size * stride + run % stride];
    // NaN counts as the largest.
    const auto rank = [&](int64_t i) {
      const double number = first[i * stride].number();
      return std::pair(std::isnan(number), std::isnan(number) ? 0 : number);
    };
    std::vector<int64_t> order = Steps(size, 1);
    std::stable_sort(order.begin(), order.end(), [&](int64_t a, int64_t b) {
      return largest ? rank(b) < rank(a) : rank(a) < rank(b);
    });
    for (int64_t i = 0; i < count; ++i)
      places[(run / stride * count + i) * stride + run % stride] =
          Element::Integer(order[i]);
  }
  Shape shape = x.shape;
  shape[axis] = count;
  return Tensor(shape, std::move(places));
}

}  // namespace sparse_matmul::internal::importer
