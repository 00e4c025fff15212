// A tensor during import: a known shape, and for each element either a
// number or the place in the graph where a step will find it. Operators that
// only move elements therefore cost nothing at run time.

#ifndef TOOLS_IMPORT_FRONT_TENSOR_H_
#define TOOLS_IMPORT_FRONT_TENSOR_H_

#include <cmath>
#include <cstdint>
#include <limits>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/base/casts.h"
#include "absl/numeric/int128.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/types/span.h"

namespace sparse_matmul::internal::importer {

// What a number stands for if it depends on the length of the time axis, which
// is never known. length.h has their arithmetic.
enum class Symbol : uint8_t {
  kLength,       // scale * length + offset.
  kSize,         // The same, as the size of an axis, which is not negative.
  kTurn,         // scale * turn + offset, in a Loop over the time axis.
  kHasNextTurn,  // True at every turn of that Loop but the last.
  kUnknown,
};

class Element {
 public:
  Element() = default;  // Zero.

  // Whole numbers up to 2^53 are kept exactly, and the rest as floats.
  static Element Number(double number);
  // Any value of a signed or unsigned 64-bit integer.
  static Element Integer(absl::int128 number);
  static Element Symbolic(Symbol symbol, int32_t scale = 0,
                          int32_t offset = 0) {
    return {kFirstSymbol - static_cast<int32_t>(symbol), offset, scale};
  }
  // One of the floats of a graph value.
  static Element At(int value, int offset) { return {value, offset, 0}; }

  // A symbol is a constant too: no step computes it.
  bool is_constant() const { return value_ < 0; }
  bool is_length() const { return value_ <= kFirstSymbol; }
  bool is_integer() const { return value_ == kSigned || value_ == kUnsigned; }
  bool is_zero() const { return *this == Element(); }

  // For constants. A symbol is NaN. `integer` saturates at 32 bits, so that the
  // product of two cannot overflow.
  double number() const;
  int64_t integer() const;
  absl::int128 exact() const;  // Requires `is_integer`.

  // For symbols, along with `offset`.
  Symbol symbol() const { return static_cast<Symbol>(kFirstSymbol - value_); }
  int scale() const { return high_; }

  // For the rest.
  int value() const { return value_; }
  int offset() const { return low_; }

  bool operator==(Element other) const {
    return value_ == other.value_ && low_ == other.low_ && high_ == other.high_;
  }
  bool operator!=(Element other) const { return !(*this == other); }
  // Orders places as they lie in memory.
  bool operator<(Element other) const {
    if (value_ != other.value_) return value_ < other.value_;
    return low_ != other.low_ ? low_ < other.low_ : high_ < other.high_;
  }

 private:
  static constexpr int32_t kSigned = -1;
  static constexpr int32_t kFloat = -2;
  static constexpr int32_t kUnsigned = -3;  // From 2^63 on.
  static constexpr int32_t kFirstSymbol = -4;

  Element(int32_t value, int32_t low, int32_t high)
      : value_(value), low_(low), high_(high) {}
  static Element OfBits(int32_t kind, uint64_t bits);
  uint64_t bits() const;

  int32_t value_ = kSigned;
  int32_t low_ = 0;
  int32_t high_ = 0;
};

// These are inline since folding calls them for every element.

inline Element Element::OfBits(int32_t kind, uint64_t bits) {
  return {kind, static_cast<int32_t>(bits), static_cast<int32_t>(bits >> 32)};
}

inline uint64_t Element::bits() const {
  return uint64_t{static_cast<uint32_t>(high_)} << 32 |
         static_cast<uint32_t>(low_);
}

inline Element Element::Number(double number) {
  if (std::abs(number) <= 0x1p53) {
    const auto whole = static_cast<int64_t>(number);
    if (static_cast<double>(whole) == number) return OfBits(kSigned, whole);
  }
  return {kFloat, absl::bit_cast<int32_t>(static_cast<float>(number)), 0};
}

inline double Element::number() const {
  if (value_ == kFloat) return absl::bit_cast<float>(low_);
  if (value_ == kUnsigned) return static_cast<double>(bits());
  if (is_length()) return std::numeric_limits<double>::quiet_NaN();
  return static_cast<double>(static_cast<int64_t>(bits()));
}

using Elements = std::vector<Element>;
using Shape = std::vector<int64_t>;

bool AllConstant(const Elements& elements);
bool AnyLength(const Elements& elements);
std::vector<float> Floats(const Elements& constants);
Elements Numbers(const std::vector<float>& floats);

// Drops the fraction and saturates at 32 bits. NaN gives zero.
int64_t ToInteger(double number);

// By default it is a boolean.
struct IntegerType {
  // Drops the high bits. A boolean is true unless `number` is zero.
  Element Wrap(absl::int128 number) const;
  bool is_boolean() const { return bits == 1; }

  int bits = 1;
  bool is_signed = false;
};
inline constexpr IntegerType kInt64 = {64, true};

struct Interval {
  bool operator==(Interval other) const {
    return low == other.low && high == other.high;
  }
  bool is_all() const { return *this == Interval(); }

  float low = -std::numeric_limits<float>::infinity();
  float high = std::numeric_limits<float>::infinity();
};

// How a tensor that runs through the whole sequence lines up with the steps.
// Each index along the axis is a frame, and a step has as many as its shape.
struct TimeAxis {
  int axis = 0;
  // Frames ahead of that of the first step, such as causal padding. If it is
  // negative, the first steps have no frame.
  int64_t before = 0;
  // Frames that follow that of the last step. They are never computed.
  int64_t after = 0;
  // How many sequences a Reshape has laid end to end along the axis.
  int64_t sequences = 1;
  // How many of the frames ahead come from a cache that the model carries.
  int64_t cached = 0;

  // The frames that it has beyond those of all the steps.
  int64_t extra() const { return before + after; }
};

struct Tensor {
  using List = std::vector<std::shared_ptr<const Tensor>>;

  Tensor() : Tensor({0}, {}) {}
  Tensor(Shape dimensions, Elements contents,
         std::optional<TimeAxis> time_axis = std::nullopt);

  int rank() const { return static_cast<int>(shape.size()); }
  int64_t size() const { return static_cast<int64_t>(data->size()); }
  const Elements& elements() const { return *data; }
  bool is_constant() const { return AllConstant(*data); }
  bool has_time_on(int axis) const { return time && time->axis == axis; }
  // Those of one step.
  int64_t frames() const { return time ? shape[time->axis] : 1; }

  // It has no elements, and is given only for others to be broadcast to.
  bool is_shape_only() const;

  // The whole sequence's shape, for comparing only: along the time axis it has
  // a mark that equals no fixed size.
  Shape FullShape() const;

  // Of one step. It is 1 along the time axis, unless the model has strides
  // there, or a Reshape has merged other axes into it.
  Shape shape;
  std::shared_ptr<const Elements> data;  // Row-major.
  bool integral = false;                 // Integers or booleans, not floats.
  IntegerType integer_type;              // If it is integral.

  std::optional<TimeAxis> time;
  // What every step ahead of the first would hold, where that is known. It is
  // only read at the first step, so it may be that step's own frame.
  std::shared_ptr<const Elements> pad_frame;
  // It comes from the end of the sequence, which for a stream is the latest
  // step. Earlier frames cannot depend on it.
  bool from_last_step = false;
  // It is one frame of a stream, but a model that was exported on one frame
  // does not show which of its axes of size 1 is time.
  bool time_is_hidden = false;
  // It is a constant that comes from --set.
  bool from_user = false;
  // It stands for integers whose scale a step would choose, or for that scale
  // or zero point. It is really the unrounded numbers, with a scale of 1.
  bool is_unscaled = false;

  // It stands for this list of tensors, and is itself empty.
  std::shared_ptr<const List> items;
};

// A layer's inputs, with null for those that are left out.
using LayerInputs = std::vector<const Tensor*>;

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

// The axes from `first` up to, but not including, `end`.
std::vector<int> AxesFrom(int first, int end);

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

}  // namespace sparse_matmul::internal::importer

#endif  // TOOLS_IMPORT_FRONT_TENSOR_H_
