// Number types as run-time values. The public templates reduce to these, so
// that the engine compiles once for each storage type and not for each
// exponent.

#ifndef SPARSE_MATMUL_INTERNAL_NUMBER_FORMAT_H_
#define SPARSE_MATMUL_INTERNAL_NUMBER_FORMAT_H_

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <type_traits>

#include "sparse_matmul/numerics/fixed_types.h"
#include "sparse_matmul/numerics/float16_types.h"

namespace sparse_matmul::internal {

// Weights and inputs are any of these but kFixed32. Only models have kInt8
// and kInt8x16.
enum class ElementType : uint8_t {
  kFloat32,
  kBfloat16,
  kFloat16,
  kFixed16,
  kInt8,
  kInt8x16,  // int8 weights, whose inputs are fixed16's.
  kFixed32,
};

constexpr bool IsByte(ElementType type) {
  return type == ElementType::kInt8 || type == ElementType::kInt8x16;
}

constexpr size_t SizeOf(ElementType type) {
  if (IsByte(type)) return 1;
  return type == ElementType::kFloat32 || type == ElementType::kFixed32 ? 4 : 2;
}

// Negative zero counts.
inline bool IsZero(ElementType type, const uint8_t* element) {
  if (IsByte(type)) return *element == 0;
  if (SizeOf(type) == 4) {
    uint32_t bits = 0;
    std::memcpy(&bits, element, sizeof(bits));
    return (type == ElementType::kFixed32 ? bits : bits << 1) == 0;
  }
  uint16_t bits = 0;
  std::memcpy(&bits, element, sizeof(bits));
  return (type == ElementType::kFixed16 ? bits : bits & 0x7FFF) == 0;
}

constexpr bool IsInteger(ElementType type) {
  return type == ElementType::kFixed16 || IsByte(type) ||
         type == ElementType::kFixed32;
}

// Such as "float32" or "int8x16".
const char* NameOf(ElementType type);

struct NumberFormat {
  ElementType type = ElementType::kFloat32;
  int fraction_bits = 0;  // Zero for the float types.
};

template <typename T>
constexpr NumberFormat FormatOf() {
  if constexpr (csrblocksparse::IsFixed16Type<T>::value) {
    return {ElementType::kFixed16, T::kMantissaBits};
  } else if constexpr (csrblocksparse::IsFixed32Type<T>::value) {
    return {ElementType::kFixed32, T::kMantissaBits};
  } else if constexpr (std::is_same_v<T, csrblocksparse::bfloat16>) {
    return {ElementType::kBfloat16};
  } else if constexpr (std::is_same_v<T, csrblocksparse::fp16>) {
    return {ElementType::kFloat16};
  } else {
    static_assert(std::is_same_v<T, float>, "Not a supported number type");
    return {ElementType::kFloat32};
  }
}

// Convert `count` numbers between float and `format`, as the constructors and
// casts of the number types do.
void ToFloats(NumberFormat format, const void* from, size_t count, float* to);
void FromFloats(const float* from, size_t count, NumberFormat format, void* to);

// Converts between any two number types, through float unless both are the
// same or both are fixed point.
template <typename To, typename From>
To NumberCast(From value) {
  if constexpr (std::is_same_v<To, From> ||
                (csrblocksparse::IsFixedType<To>::value &&
                 csrblocksparse::IsFixedType<From>::value)) {
    return static_cast<To>(value);
  } else {
    return static_cast<To>(static_cast<float>(value));
  }
}

}  // namespace sparse_matmul::internal

#endif  // SPARSE_MATMUL_INTERNAL_NUMBER_FORMAT_H_
