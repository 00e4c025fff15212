#include "tools/import/front/tensor.h"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <limits>
#include <memory>
#include <numeric>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_join.h"
#include "layers/limits.h"
#include "numerics/platform/errors.h"
#include "numerics/platform/status_macros.h"

namespace sparse_matmul::internal::importer {

int64_t ToInteger(double number) {
  constexpr double kLargest = std::numeric_limits<int32_t>::max();
  if (std::isnan(number)) return 0;
  return static_cast<int64_t>(std::clamp(number, -kLargest, kLargest));
}

Element Element::Integer(absl::int128 number) {
  const bool fits = number <= std::numeric_limits<int64_t>::max();
  return OfBits(fits ? kSigned : kUnsigned, absl::Int128Low64(number));
}

absl::int128 Element::exact() const {
  if (value_ == kUnsigned) return bits();
  return static_cast<int64_t>(bits());
}

int64_t Element::integer() const { return ToInteger(number()); }

Element IntegerType::Wrap(absl::int128 number) const {
  if (is_boolean()) return Element::Integer(number != 0 ? 1 : 0);
  const uint64_t mask = ~uint64_t{0} >> (64 - bits);
  const uint64_t kept = absl::Int128Low64(number) & mask;
  const bool negative = is_signed && kept > mask / 2;
  return Element::Integer(negative ? absl::int128(kept) - mask - 1 : kept);
}

bool AllConstant(const Elements& elements) {
  return std::all_of(elements.begin(), elements.end(),
                     [](Element x) { return x.is_constant(); });
}

bool AnyLength(const Elements& elements) {
  return std::any_of(elements.begin(), elements.end(),
                     [](Element x) { return x.is_length(); });
}

Elements Numbers(const std::vector<float>& floats) {
  Elements elements(floats.size());
  std::transform(floats.begin(), floats.end(), elements.begin(),
                 Element::Number);
  return elements;
}

std::vector<float> Floats(const Elements& constants) {
  std::vector<float> floats(constants.size());
  for (size_t i = 0; i < floats.size(); ++i) {
    floats[i] = static_cast<float>(constants[i].number());
  }
  return floats;
}

Tensor::Tensor(Shape dimensions, Elements contents,
               std::optional<TimeAxis> time_axis)
    : shape(std::move(dimensions)),
      data(std::make_shared<const Elements>(std::move(contents))),
      time(time_axis) {}

bool Tensor::is_shape_only() const { return size() != Count(shape); }

Shape Tensor::FullShape() const {
  Shape full = shape;
  if (time) full[time->axis] += int64_t{1} << 62;
  return full;
}

int64_t Count(absl::Span<const int64_t> dimensions) {
  return std::accumulate(dimensions.begin(), dimensions.end(), int64_t{1},
                         std::multiplies<>());
}

absl::Status CheckShape(const Shape& shape, int64_t limit) {
  if (shape.size() > kMaxImportRank) {
    return Invalid("a tensor has ", shape.size(), " axes: the limit is ",
                   kMaxImportRank);
  }
  int64_t count = 1;
  for (const int64_t size : shape) {
    if (size < 0) return Invalid(ShapeName(shape), " is not a valid shape");
    if (size > limit / count) {
      return Invalid("a tensor of shape ", ShapeName(shape),
                     " is too large: the limit is ", limit, " elements");
    }
    count *= std::max<int64_t>(size, 1);
  }
  return absl::OkStatus();
}

std::string ShapeName(const Shape& shape) {
  return shape.empty() ? "scalar" : absl::StrJoin(shape, "x");
}

absl::StatusOr<int> ResolveAxis(int64_t axis, int rank) {
  if (axis < -rank || axis >= rank) {
    return Invalid("there is no axis ", axis, " in a tensor of rank ", rank);
  }
  return static_cast<int>(axis < 0 ? axis + rank : axis);
}

absl::StatusOr<std::vector<int>> ResolveAxes(const std::vector<int64_t>& axes,
                                             int rank) {
  std::vector<int> resolved;
  std::vector<bool> seen(rank);
  for (const int64_t given : axes) {
    SM_ASSIGN_OR_RETURN(const int axis, ResolveAxis(given, rank));
    if (seen[axis]) return Invalid("axis ", axis, " is given twice");
    seen[axis] = true;
    resolved.push_back(axis);
  }
  return resolved;
}

std::vector<int> AxesFrom(int first, int end) {
  std::vector<int> axes(std::max(end - first, 0));
  std::iota(axes.begin(), axes.end(), first);
  return axes;
}

std::vector<int64_t> Steps(int64_t count, int64_t stride) {
  std::vector<int64_t> steps(count);
  for (int64_t i = 0; i < count; ++i) steps[i] = i * stride;
  return steps;
}

Shape Strides(const Shape& shape) {
  Shape strides(shape.size());
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    strides[axis] = Count(absl::MakeConstSpan(shape).subspan(axis + 1));
  }
  return strides;
}

Offsets OffsetsOf(const Shape& shape) {
  const Shape strides = Strides(shape);
  Offsets offsets;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    offsets.push_back(Steps(shape[axis], strides[axis]));
  }
  return offsets;
}

Elements Pick(const Elements& source, const Offsets& offsets, Element fill) {
  // Where each run along the last axis starts.
  std::vector<int64_t> starts = {0};
  for (size_t axis = 0; axis + 1 < offsets.size(); ++axis) {
    std::vector<int64_t> longer;
    longer.reserve(starts.size() * offsets[axis].size());
    for (const int64_t start : starts) {
      for (const int64_t offset : offsets[axis]) {
        const bool outside = start == kOutside || offset == kOutside;
        longer.push_back(outside ? kOutside : start + offset);
      }
    }
    starts = std::move(longer);
  }
  if (offsets.empty()) return {source[0]};
  Elements picked(starts.size() * offsets.back().size(), fill);
  Element* next = picked.data();
  for (const int64_t start : starts) {
    for (const int64_t offset : offsets.back()) {
      if (start != kOutside && offset != kOutside)
        *next = source[start + offset];
      ++next;
    }
  }
  return picked;
}

Tensor Pick(const Tensor& source, const Offsets& offsets, Element fill) {
  Shape shape;
  for (const std::vector<int64_t>& axis : offsets) {
    shape.push_back(static_cast<int64_t>(axis.size()));
  }
  return {shape, Pick(source.elements(), offsets, fill), source.time};
}

Tensor Transposed(const Tensor& tensor, const std::vector<int>& order) {
  const Offsets plain = OffsetsOf(tensor.shape);
  Offsets offsets;
  std::optional<TimeAxis> time = tensor.time;
  for (const int axis : order) {
    if (time && tensor.has_time_on(axis)) {
      time->axis = static_cast<int>(offsets.size());
    }
    offsets.push_back(plain[axis]);
  }
  Tensor result = Pick(tensor, offsets);
  result.time = time;
  return result;
}

}  // namespace sparse_matmul::internal::importer
