#include "sparse_matmul/internal/number_format.h"

#include <cstddef>
#include <cstdint>
#include <cstring>

#include "sparse_matmul/internal/rounding.h"

namespace sparse_matmul::internal {
namespace {

using csrblocksparse::bfloat16;
using csrblocksparse::fp16;

// The buffers hold other types of the same size, so they are read and written
// as bytes.
template <typename Stored>
void Widen(const void* from, size_t count, float scale, float* to) {
  for (size_t i = 0; i < count; ++i) {
    Stored value;
    std::memcpy(&value, static_cast<const char*>(from) + i * sizeof(value),
                sizeof(value));
    to[i] = static_cast<float>(value) * scale;
  }
}

template <typename Stored>
void Narrow(const float* from, size_t count, double scale, void* to) {
  for (size_t i = 0; i < count; ++i) {
    Stored value;
    if constexpr (std::is_integral_v<Stored>) {
      value = RoundAndSaturate<Stored>(from[i] * scale);
    } else {
      value = Stored{from[i]};
    }
    std::memcpy(static_cast<char*>(to) + i * sizeof(value), &value,
                sizeof(value));
  }
}

double One(NumberFormat format) {
  return static_cast<double>(int64_t{1} << format.fraction_bits);
}

}  // namespace

const char* NameOf(ElementType type) {
  switch (type) {
    case ElementType::kFloat32:
      return "float32";
    case ElementType::kBfloat16:
      return "bfloat16";
    case ElementType::kFloat16:
      return "float16";
    case ElementType::kFixed16:
      return "fixed16";
    case ElementType::kInt8:
      return "int8";
    case ElementType::kInt8x16:
      return "int8x16";
    case ElementType::kFixed32:
      return "fixed32";
  }
  return "unknown";
}

void ToFloats(NumberFormat format, const void* from, size_t count, float* to) {
  const auto scale = static_cast<float>(1 / One(format));
  switch (format.type) {
    case ElementType::kFloat32:
      return Widen<float>(from, count, scale, to);
    case ElementType::kBfloat16:
      return Widen<bfloat16>(from, count, scale, to);
    case ElementType::kFloat16:
      return Widen<fp16>(from, count, scale, to);
    case ElementType::kFixed16:
      return Widen<int16_t>(from, count, scale, to);
    case ElementType::kInt8:
    case ElementType::kInt8x16:
      return Widen<int8_t>(from, count, scale, to);
    case ElementType::kFixed32:
      return Widen<int32_t>(from, count, scale, to);
  }
}

void FromFloats(const float* from, size_t count, NumberFormat format,
                void* to) {
  const double scale = One(format);
  switch (format.type) {
    case ElementType::kFloat32:
      return Narrow<float>(from, count, scale, to);
    case ElementType::kBfloat16:
      return Narrow<bfloat16>(from, count, scale, to);
    case ElementType::kFloat16:
      return Narrow<fp16>(from, count, scale, to);
    case ElementType::kFixed16:
      return Narrow<int16_t>(from, count, scale, to);
    case ElementType::kInt8:
    case ElementType::kInt8x16:
      return Narrow<int8_t>(from, count, scale, to);
    case ElementType::kFixed32:
      return Narrow<int32_t>(from, count, scale, to);
  }
}

}  // namespace sparse_matmul::internal
