// Arrays whose type and number of axes are known only at run time: a strided
// view of the caller's memory, and an owner for results.

#ifndef SPARSE_MATMUL_NUMERICS_TENSOR_H_
#define SPARSE_MATMUL_NUMERICS_TENSOR_H_

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <type_traits>
#include <utility>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "sparse_matmul/export.h"
#include "sparse_matmul/internal/require.h"
#include "sparse_matmul/numerics/float16_types.h"

namespace sparse_matmul {

// Each operation says which of these it takes.
enum class DType : uint8_t {
  kBool,
  kInt8,
  kUint8,
  kInt16,
  kUint16,
  kInt32,
  kUint32,
  kInt64,
  kUint64,
  kFloat16,   // csrblocksparse::fp16
  kBfloat16,  // csrblocksparse::bfloat16
  kFloat32,
  kFloat64,
};

// NumPy's name for it, such as "int8" or "bfloat16".
SPARSE_MATMUL_EXPORT const char* DTypeName(DType type);

// The bytes in one element.
SPARSE_MATMUL_EXPORT size_t DTypeSize(DType type);

template <typename T>
constexpr DType DTypeOf() {
  if constexpr (std::is_same_v<T, bool>) {
    return DType::kBool;
  } else if constexpr (std::is_integral_v<T> && sizeof(T) == 1) {
    return std::is_signed_v<T> ? DType::kInt8 : DType::kUint8;
  } else if constexpr (std::is_integral_v<T> && sizeof(T) == 2) {
    return std::is_signed_v<T> ? DType::kInt16 : DType::kUint16;
  } else if constexpr (std::is_integral_v<T> && sizeof(T) == 4) {
    return std::is_signed_v<T> ? DType::kInt32 : DType::kUint32;
  } else if constexpr (std::is_integral_v<T> && sizeof(T) == 8) {
    return std::is_signed_v<T> ? DType::kInt64 : DType::kUint64;
  } else if constexpr (std::is_same_v<T, csrblocksparse::fp16>) {
    return DType::kFloat16;
  } else if constexpr (std::is_same_v<T, csrblocksparse::bfloat16>) {
    return DType::kBfloat16;
  } else if constexpr (std::is_same_v<T, float>) {
    return DType::kFloat32;
  } else {
    static_assert(std::is_same_v<T, double>, "Not a supported element type");
    return DType::kFloat64;
  }
}

inline constexpr int kMaxTensorRank = 16;

// Borrows aligned elements, but copies their shape and strides. It allocates
// nothing.
class TensorView {
 public:
  // `data` is the element whose indices are all zero. `strides` count elements,
  // and may be zero or negative. With none, the elements are in C order.
  //
  // Requires at most kMaxTensorRank axes, no negative size, and a product of
  // the non-zero sizes that fits int64_t.
  SPARSE_MATMUL_EXPORT TensorView(DType type, const void* data,
                                  absl::Span<const int64_t> shape,
                                  absl::Span<const int64_t> strides = {});

  template <typename T>
  TensorView(const T* data, absl::Span<const int64_t> shape,
             absl::Span<const int64_t> strides = {})
      : TensorView(DTypeOf<T>(), data, shape, strides) {}

  DType type() const { return type_; }
  const void* data() const { return data_; }
  int rank() const { return rank_; }
  absl::Span<const int64_t> shape() const {
    return absl::MakeSpan(shape_.data(), rank_);
  }
  absl::Span<const int64_t> strides() const {
    return absl::MakeSpan(strides_.data(), rank_);
  }

  // The number of elements.
  int64_t size() const { return size_; }

 private:
  const void* data_;
  DType type_;
  int rank_;
  int64_t size_;
  std::array<int64_t, kMaxTensorRank> shape_ = {};
  std::array<int64_t, kMaxTensorRank> strides_ = {};
};

// A view of elements that may be written.
class MutableTensorView : public TensorView {
 public:
  MutableTensorView(DType type, void* data, absl::Span<const int64_t> shape,
                    absl::Span<const int64_t> strides = {})
      : TensorView(type, data, shape, strides) {}

  template <typename T>
  MutableTensorView(T* data, absl::Span<const int64_t> shape,
                    absl::Span<const int64_t> strides = {})
      : TensorView(DTypeOf<T>(), data, shape, strides) {}

  void* mutable_data() const { return const_cast<void*>(data()); }
};

// Owns elements in C order. Moving it keeps its views valid, and leaves it
// with the shape [0].
class OwnedTensor {
 public:
  // Fails if a size is negative, there are more than kMaxTensorRank axes, the
  // elements would pass 4 GiB, or there is no memory for them.
  SPARSE_MATMUL_EXPORT static absl::StatusOr<OwnedTensor> Zeros(
      DType type, absl::Span<const int64_t> shape);

  OwnedTensor(OwnedTensor&& other) noexcept
      : memory_(std::move(other.memory_)), view_(other.TakeView()) {}
  OwnedTensor& operator=(OwnedTensor&& other) noexcept {
    memory_ = std::move(other.memory_);
    view_ = other.TakeView();
    return *this;
  }

  DType type() const { return view_.type(); }
  absl::Span<const int64_t> shape() const { return view_.shape(); }

  const TensorView& view() const { return view_; }
  const MutableTensorView& mutable_view() { return view_; }

  // Requires that `T` is the type of the elements.
  template <typename T>
  absl::Span<const T> values() const {
    internal::Require(DTypeOf<T>() == type(), "The tensor has another type");
    return absl::MakeSpan(static_cast<const T*>(view_.data()), view_.size());
  }

 private:
  using Memory = std::unique_ptr<void, void (*)(void*)>;

  OwnedTensor(Memory memory, const MutableTensorView& view)
      : memory_(std::move(memory)), view_(view) {}

  MutableTensorView TakeView() {
    const int64_t shape[] = {0};
    return std::exchange(view_, MutableTensorView(type(), nullptr, shape));
  }

  Memory memory_;
  MutableTensorView view_;
};

}  // namespace sparse_matmul

#endif  // SPARSE_MATMUL_NUMERICS_TENSOR_H_
