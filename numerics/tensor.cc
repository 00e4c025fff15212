#include "sparse_matmul/numerics/tensor.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/types/span.h"
#include "sparse_matmul/internal/require.h"

namespace sparse_matmul {
namespace {

constexpr int64_t kMaxOwnedBytes =
    std::min<int64_t>(int64_t{1} << 32, PTRDIFF_MAX);

struct TypeFacts {
  const char* name;
  size_t size;
};

// In the order of DType.
constexpr TypeFacts kTypes[] = {{"bool", 1},    {"int8", 1},     {"uint8", 1},
                                {"int16", 2},   {"uint16", 2},   {"int32", 4},
                                {"uint32", 4},  {"int64", 8},    {"uint64", 8},
                                {"float16", 2}, {"bfloat16", 2}, {"float32", 4},
                                {"float64", 8}};

// The number of elements, or -1 if no TensorView can have this shape.
int64_t CountElements(absl::Span<const int64_t> shape) {
  if (shape.size() > kMaxTensorRank) return -1;
  int64_t count = 1;
  bool empty = false;
  for (const int64_t size : shape) {
    empty |= size == 0;
    if (size < 0 ||
        __builtin_mul_overflow(count, std::max<int64_t>(size, 1), &count)) {
      return -1;
    }
  }
  return empty ? 0 : count;
}

}  // namespace

const char* DTypeName(DType type) {
  return kTypes[static_cast<int>(type)].name;
}

size_t DTypeSize(DType type) { return kTypes[static_cast<int>(type)].size; }

TensorView::TensorView(DType type, const void* data,
                       absl::Span<const int64_t> shape,
                       absl::Span<const int64_t> strides)
    : data_(data),
      type_(type),
      rank_(static_cast<int>(shape.size())),
      size_(CountElements(shape)) {
  internal::Require(size_ >= 0, "A tensor's shape is negative or too large");
  internal::Require(strides.empty() || strides.size() == shape.size(),
                    "A tensor needs one stride for each axis");
  int64_t stride = 1;
  for (int axis = rank_ - 1; axis >= 0; --axis) {
    shape_[axis] = shape[axis];
    strides_[axis] = strides.empty() ? stride : strides[axis];
    stride *= shape[axis];
  }
}

absl::StatusOr<OwnedTensor> OwnedTensor::Zeros(
    DType type, absl::Span<const int64_t> shape) {
  const int64_t count = CountElements(shape);
  const size_t size = DTypeSize(type);
  if (count < 0 || count > kMaxOwnedBytes / static_cast<int64_t>(size)) {
    return absl::InvalidArgumentError(absl::StrCat(
        "a result may have up to ", kMaxTensorRank,
        " axes, none of negative size, and up to ", kMaxOwnedBytes, " bytes"));
  }
  // Unlike a vector, this leaves a large block's pages for its writer to touch.
  Memory memory(std::calloc(std::max<int64_t>(count, 1), size), std::free);
  if (memory == nullptr) {
    return absl::ResourceExhaustedError("there is no memory for the result");
  }
  const MutableTensorView view(type, memory.get(), shape);
  return OwnedTensor(std::move(memory), view);
}

}  // namespace sparse_matmul
