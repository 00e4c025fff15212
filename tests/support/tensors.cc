#include "tests/support/tensors.h"

#include <cstddef>
#include <cstring>
#include <type_traits>
#include <utility>

#include "gtest/gtest.h"
#include "sparse_matmul/numerics/float16_types.h"

namespace sparse_matmul::internal {
namespace {

// Calls `visit` with a zero of the C++ type.
template <typename Visitor>
void WithType(DType type, Visitor visit) {
  switch (type) {
    case DType::kBool:
      return visit(bool{});
    case DType::kInt8:
      return visit(int8_t{});
    case DType::kInt16:
      return visit(int16_t{});
    case DType::kFloat16:
      return visit(csrblocksparse::fp16{});
    case DType::kBfloat16:
      return visit(csrblocksparse::bfloat16{});
    case DType::kFloat32:
      return visit(float{});
    case DType::kFloat64:
      return visit(double{});
    default:
      FAIL() << DTypeName(type);
  }
}

// The 16-bit floats convert only to and from float.
template <typename T>
using Via = std::conditional_t<std::is_arithmetic_v<T>, T, float>;

}  // namespace

double GetElement(DType type, const void* array, int64_t index) {
  const auto size = static_cast<int64_t>(DTypeSize(type));
  double value = 0;
  WithType(type, [&](auto element) {
    std::memcpy(static_cast<void*>(&element),
                static_cast<const char*>(array) + index * size,
                sizeof(element));
    value = static_cast<double>(static_cast<Via<decltype(element)>>(element));
  });
  return value;
}

void SetElement(DType type, void* array, int64_t index, double value) {
  const auto size = static_cast<int64_t>(DTypeSize(type));
  WithType(type, [&](auto element) {
    using T = decltype(element);
    element = static_cast<T>(static_cast<Via<T>>(value));
    std::memcpy(static_cast<char*>(array) + index * size, &element,
                sizeof(element));
  });
}

std::vector<int64_t> Offsets(absl::Span<const int64_t> shape,
                             absl::Span<const int64_t> strides) {
  std::vector<int64_t> offsets = {0};
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    std::vector<int64_t> longer;
    for (const int64_t offset : offsets) {
      for (int64_t i = 0; i < shape[axis]; ++i)
        longer.push_back(offset + i * strides[axis]);
    }
    offsets = std::move(longer);
  }
  return offsets;
}

std::vector<double> Elements(const TensorView& array) {
  std::vector<double> elements;
  for (const int64_t offset : Offsets(array.shape(), array.strides()))
    elements.push_back(GetElement(array.type(), array.data(), offset));
  return elements;
}

}  // namespace sparse_matmul::internal
