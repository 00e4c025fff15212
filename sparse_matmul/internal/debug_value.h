// DebugPrint without its types. That header documents the behaviour.

#ifndef SPARSE_MATMUL_INTERNAL_DEBUG_VALUE_H_
#define SPARSE_MATMUL_INTERNAL_DEBUG_VALUE_H_

#include <cstddef>
#include <cstdint>
#include <iterator>
#include <type_traits>

#include "absl/strings/string_view.h"
#include "absl/types/span.h"
#include "sparse_matmul/export.h"
#include "sparse_matmul/numerics/tensor.h"

namespace sparse_matmul::internal {

// Points at one of the caller's arguments.
struct DebugValue {
  enum class Form : uint8_t { kText, kNumber, kVector, kTensor };

  template <typename T>
  static DebugValue Of(const T& value) {
    if constexpr (std::is_convertible_v<T, const char*>) {
      const char* const pointer = value;
      return Of(absl::string_view(pointer != nullptr ? pointer : "(null)"));
    } else if constexpr (std::is_base_of_v<TensorView, T>) {
      const TensorView& view = value;
      return {Form::kTensor, view.type(), &view, 0};
    } else if constexpr (std::is_arithmetic_v<T> ||
                         std::is_same_v<T, csrblocksparse::fp16> ||
                         std::is_same_v<T, csrblocksparse::bfloat16>) {
      return {Form::kNumber, DTypeOf<T>(), &value, sizeof(T)};
    } else {
      using Element = std::decay_t<decltype(*std::data(value))>;
      return {std::is_same_v<Element, char> ? Form::kText : Form::kVector,
              DTypeOf<Element>(), std::data(value),
              std::size(value) * sizeof(Element)};
    }
  }

  Form form;
  DType type;
  const void* data;  // The elements, or for a tensor its view.
  size_t bytes;      // Of the elements, unless it is a tensor.
};

SPARSE_MATMUL_EXPORT void RecordLine(
    absl::string_view format, absl::Span<const DebugValue> values) noexcept;

}  // namespace sparse_matmul::internal

#endif  // SPARSE_MATMUL_INTERNAL_DEBUG_VALUE_H_
