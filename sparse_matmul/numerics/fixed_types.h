// Signed fixed-point numbers whose binary point is part of their type.

#ifndef SPARSE_MATMUL_NUMERICS_FIXED_TYPES_H_
#define SPARSE_MATMUL_NUMERICS_FIXED_TYPES_H_

#include <cstdint>
#include <type_traits>

#include "sparse_matmul/internal/rounding.h"

namespace csrblocksparse {

// Tags for "some fixed16" and "some fixed32", whatever the exponent.
class fixed16_type {};
class fixed32_type {};

namespace detail {

// Everything that fixed16 and fixed32 have in common.
template <typename Raw, int kExponent, typename Tag>
class FixedPoint : public Tag {
 public:
  static constexpr int kExponentBits = kExponent;
  static constexpr int kMantissaBits = 8 * int{sizeof(Raw)} - 1 - kExponent;
  static_assert(kExponentBits >= 0 && kMantissaBits >= 0,
                "The exponent does not fit in this type");

  FixedPoint() = default;

  // Takes `raw` as the stored integer, unscaled.
  explicit constexpr FixedPoint(Raw raw) : raw_(raw) {}

  // Rounds to nearest, ties away from zero, and saturates. NaN becomes zero.
  explicit constexpr FixedPoint(float value)
      : raw_(sparse_matmul::internal::RoundAndSaturate<Raw>(value * kOne)) {}

  // Converts from another fixed-point type, rounding and saturating as the
  // kernels do.
  template <typename OtherRaw, int kOtherExponent, typename OtherTag>
  explicit constexpr FixedPoint(
      FixedPoint<OtherRaw, kOtherExponent, OtherTag> other)
      : raw_(sparse_matmul::internal::Rescale<Raw>(
            other.raw_val(), decltype(other)::kMantissaBits - kMantissaBits)) {}

  explicit constexpr operator float() const {
    return static_cast<float>(raw_) * static_cast<float>(1 / kOne);
  }

  constexpr Raw raw_val() const { return raw_; }

 private:
  static constexpr double kOne = int64_t{1} << kMantissaBits;

  Raw raw_ = 0;
};

}  // namespace detail

// Covers [-2^E, 2^E) with 15 - E fraction bits.
template <int E>
class fixed16 : public detail::FixedPoint<int16_t, E, fixed16_type> {
 public:
  using detail::FixedPoint<int16_t, E, fixed16_type>::FixedPoint;
};

// Covers [-2^E, 2^E) with 31 - E fraction bits.
template <int E>
class fixed32 : public detail::FixedPoint<int32_t, E, fixed32_type> {
 public:
  using detail::FixedPoint<int32_t, E, fixed32_type>::FixedPoint;
};

template <typename T>
struct IsFixed16Type : std::is_base_of<fixed16_type, T> {};

template <typename T>
struct IsFixed32Type : std::is_base_of<fixed32_type, T> {};

template <typename T>
struct IsFixedType : std::disjunction<IsFixed16Type<T>, IsFixed32Type<T>> {};

}  // namespace csrblocksparse

#endif  // SPARSE_MATMUL_NUMERICS_FIXED_TYPES_H_
