// An ONNX tensor during import: a known shape, and for each element either a
// number or the place in the graph where a step will find it. Operators that
// only move elements therefore cost nothing at run time.

#ifndef TOOLS_IMPORT_ONNX_TENSOR_H_
#define TOOLS_IMPORT_ONNX_TENSOR_H_

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/types/span.h"

namespace sparse_matmul::internal::onnx_import {

class Element {
 public:
  Element() = default;  // Zero.

  // Integers of up to 32 bits are kept exactly, and the rest as floats.
  static Element Number(double number);
  // An integer that was computed from the length of the time axis.
  static Element Length(double number);
  // One of the floats of a graph value.
  static Element At(int value, int offset) { return {value, offset}; }

  bool is_constant() const { return value_ < 0; }
  bool is_length() const { return value_ == kLength; }
  bool is_zero() const { return *this == Element(); }

  // For constants. `integer` saturates at 32 bits, so that the product of two
  // cannot overflow.
  double number() const;
  int64_t integer() const;

  // For the rest.
  int value() const { return value_; }
  int offset() const { return bits_; }

  bool operator==(Element other) const { return key() == other.key(); }
  bool operator!=(Element other) const { return key() != other.key(); }
  // Orders places as they lie in memory.
  bool operator<(Element other) const { return key() < other.key(); }

 private:
  static constexpr int32_t kInteger = -1;
  static constexpr int32_t kFloat = -2;
  static constexpr int32_t kLength = -3;

  Element(int32_t value, int32_t bits) : value_(value), bits_(bits) {}
  std::tuple<int32_t, int32_t> key() const { return {value_, bits_}; }

  int32_t value_ = kInteger;
  int32_t bits_ = 0;
};

using Elements = std::vector<Element>;
using Shape = std::vector<int64_t>;

bool AllConstant(const Elements& elements);
bool AnyLength(const Elements& elements);
std::vector<float> Floats(const Elements& constants);

// Drops the fraction and saturates at 32 bits. NaN gives zero.
int64_t ToInteger(double number);

// The length that the graph is told its sequence has. It is a large prime, so
// the time axis can be recognised in whatever shapes the graph computes.
inline constexpr int64_t kSequenceLength = 100'003;

// How a tensor that runs through the whole sequence lines up with the steps.
struct TimeAxis {
  int axis = 0;
  // Frames ahead of that of the first step, such as causal padding. If it is
  // negative, the first steps have no frame.
  int64_t before = 0;
  // Frames that follow that of the last step. They are never computed.
  int64_t after = 0;

  int64_t frames() const { return before + kSequenceLength + after; }
};

struct Tensor {
  Tensor() : Tensor({0}, {}) {}
  Tensor(Shape dimensions, Elements contents,
         std::optional<TimeAxis> time_axis = std::nullopt);

  int rank() const { return static_cast<int>(shape.size()); }
  int64_t size() const { return static_cast<int64_t>(data->size()); }
  const Elements& elements() const { return *data; }
  bool is_constant() const { return AllConstant(*data); }
  bool has_time_on(int axis) const { return time && time->axis == axis; }

  // The shape that ONNX sees, over the whole sequence.
  Shape FullShape() const;

  // Of one step's frame. It is 1 along the time axis, unless a Reshape has
  // merged later axes into that.
  Shape shape;
  std::shared_ptr<const Elements> data;  // Row-major.
  bool integral = false;                 // Integers or booleans, not floats.

  std::optional<TimeAxis> time;
  // What every frame ahead of the first step's holds, where that is known. It
  // is only read at the first step, so it may be that step's own frame.
  std::shared_ptr<const Elements> lead;
  // It comes from the end of the sequence, which for a stream is the latest
  // step. Earlier frames cannot depend on it.
  bool from_last_step = false;
};

// The product of `dimensions`, which have passed `CheckShape`.
int64_t Count(absl::Span<const int64_t> dimensions);

// Requires a shape of at most `limit` elements, not counting empty axes.
absl::Status CheckShape(const Shape& shape, int64_t limit);

// Such as "1x257".
std::string ShapeName(const Shape& shape);

// Counts a negative axis from the end.
absl::StatusOr<int> ResolveAxis(int64_t axis, int rank);
// The same for several, which must differ.
absl::StatusOr<std::vector<int>> ResolveAxes(const std::vector<int64_t>& axes,
                                             int rank);

// For each axis of a result, how far into the source each of its indices moves.
using Offsets = std::vector<std::vector<int64_t>>;
inline constexpr int64_t kOutside = -1;  // An offset that gives the fill.

// 0, stride, 2 * stride and so on.
std::vector<int64_t> Steps(int64_t count, int64_t stride);
Shape Strides(const Shape& shape);
// Those that read a tensor of this shape as it is.
Offsets OffsetsOf(const Shape& shape);

// The row-major tensor whose elements are at the sums of one offset an axis.
Elements Pick(const Elements& source, const Offsets& offsets,
              Element fill = {});
// The same, as a tensor with the source's time axis.
Tensor Pick(const Tensor& source, const Offsets& offsets, Element fill = {});

// Axis i of the result is axis `order[i]` of `tensor`.
Tensor Transposed(const Tensor& tensor, const std::vector<int>& order);

}  // namespace sparse_matmul::internal::onnx_import

#endif  // TOOLS_IMPORT_ONNX_TENSOR_H_
