#include "tests/numerics/dense/oracle.h"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstring>
#include <random>
#include <utility>

namespace sparse_matmul::internal {
namespace {

constexpr uint8_t kBlank = 0xFF;  // NaN in every type.

// An operand as vectors to take dot products of.
struct Vectors {
  // `along_last` says which of a matrix's axes is summed over.
  Vectors(const TensorView& array, bool along_last)
      : shape(array.shape().begin(), array.shape().end()) {
    Sizes strides(array.strides().begin(), array.strides().end());
    if (!along_last && shape.size() > 1) {
      std::swap(shape.end()[-1], shape.end()[-2]);
      std::swap(strides.end()[-1], strides.end()[-2]);
    }
    values = Elements({array.type(), array.data(), shape, strides});
  }

  // The size of an axis, counted from the end, and its stride in `values`.
  std::pair<int64_t, int64_t> Axis(size_t back) const {
    if (back > shape.size()) return {1, 0};
    int64_t stride = 1;
    for (size_t i = 1; i < back; ++i) stride *= shape[shape.size() - i];
    const int64_t size = shape[shape.size() - back];
    return {size, size == 1 ? 0 : stride};
  }

  Sizes shape;
  std::vector<double> values;
};

}  // namespace

TestArray::TestArray(DType type, const Sizes& shape, Layout layout)
    : type_(type), shape_(shape), strides_(shape.size()) {
  int64_t stride = layout == Layout::kSpread ? 3 : 1;
  for (size_t i = 0; i < shape.size(); ++i) {
    const size_t axis = layout == Layout::kFortran ? i : shape.size() - 1 - i;
    if (layout == Layout::kRepeated && i == 0) continue;
    strides_[axis] = layout == Layout::kReversed ? -stride : stride;
    stride = stride * shape[axis] + (layout == Layout::kPadded ? 1 : 0);
  }
  if (layout == Layout::kReversed) origin_ = std::max<int64_t>(stride - 1, 0);
  bytes_.assign(stride * DTypeSize(type), kBlank);
  static std::minstd_rand random;
  std::uniform_real_distribution<double> uniform(-1, 1);
  for (const int64_t offset : Offsets(shape_, strides_))
    SetElement(type, bytes_.data(), origin_ + offset, uniform(random));
}

MutableTensorView TestArray::view() {
  return {type_, bytes_.data() + origin_ * DTypeSize(type_), shape_, strides_};
}

bool TestArray::GapsAreUntouched() const {
  std::vector<uint8_t> gaps = bytes_;
  const size_t size = DTypeSize(type_);
  for (const int64_t offset : Offsets(shape_, strides_))
    std::memset(&gaps[(origin_ + offset) * size], kBlank, size);
  return gaps == std::vector<uint8_t>(gaps.size(), kBlank);
}

ExpectedProduct::ExpectedProduct(const TensorView& x, const TensorView& y,
                                 const MatMulOptions& options)
    : type_(x.type()) {
  const Vectors left(x, !options.transpose_x);
  const Vectors right(y, options.transpose_y);
  struct Axis {
    int64_t size, left, right;
  };
  std::vector<Axis> axes;
  for (int back = std::max(x.rank(), y.rank()); back > 2; --back) {
    const auto [x_size, x_stride] = left.Axis(back);
    const auto [y_size, y_stride] = right.Axis(back);
    axes.push_back({x_size == 1 ? y_size : x_size, x_stride, y_stride});
  }
  if (x.rank() > 1)
    axes.push_back({left.Axis(2).first, left.Axis(2).second, 0});
  if (y.rank() > 1)
    axes.push_back({right.Axis(2).first, 0, right.Axis(2).second});
  Sizes left_strides;
  Sizes right_strides;
  for (size_t i = 0; i < axes.size(); ++i) {
    const Axis& axis = axes[options.perm.empty() ? i : options.perm[i]];
    shape_.push_back(axis.size);
    left_strides.push_back(axis.left);
    right_strides.push_back(axis.right);
  }

  const int64_t depth = left.shape.back();
  const double epsilon = type_ == DType::kFloat64 ? 0x1p-52 : 0x1p-23;
  const Sizes lefts = Offsets(shape_, left_strides);
  const Sizes rights = Offsets(shape_, right_strides);
  for (size_t i = 0; i < lefts.size(); ++i) {
    const double* a = left.values.data() + lefts[i];
    const double* b = right.values.data() + rights[i];
    double sum = 0;
    double magnitude = 0;
    float narrow = 0;
    for (int64_t k = 0; k < depth; ++k) {
      const double term = a[k] * b[k];  // Exact, unless the type is float64.
      sum += term;
      magnitude += std::abs(term);
      narrow += static_cast<float>(term);
    }
    // The terms have random signs, so errors do not grow with their number.
    Element element{sum, type_ == DType::kFloat64 ? sum : narrow,
                    8 * epsilon * magnitude};
    if (type_ == DType::kFloat16) {
      element.in_order = static_cast<float>(csrblocksparse::fp16(narrow));
      element.tolerance += 0x1p-11 * std::abs(sum) + 0x1p-25;
    }
    elements_.push_back(element);
  }
}

testing::AssertionResult ExpectedProduct::Matches(const TensorView& actual,
                                                  bool exactly) const {
  if (actual.type() != type_ || actual.shape() != absl::MakeSpan(shape_))
    return testing::AssertionFailure() << "the type or the shape is wrong";
  const std::vector<double> values = Elements(actual);
  for (size_t i = 0; i < values.size(); ++i) {
    const auto [sum, in_order, tolerance] = elements_[i];
    if (std::abs(values[i] - sum) <= tolerance &&
        (!exactly || values[i] == in_order)) {
      continue;
    }
    return testing::AssertionFailure()
           << "element " << i << " is " << values[i] << ", not " << in_order;
  }
  return testing::AssertionSuccess();
}

}  // namespace sparse_matmul::internal
