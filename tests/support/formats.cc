#include "tests/support/formats.h"

#include <algorithm>
#include <cmath>
#include <limits>

namespace csrblocksparse::test {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

int MaxExponent(Format format) {
  return (1 << (format.bits - format.fraction_bits - 2)) - 1;
}

// Subnormals share the exponent of the smallest normal number.
int ExponentOf(Format format, double value) {
  const int lowest = 1 - MaxExponent(format);
  return value == 0 ? lowest : std::max(std::ilogb(value), lowest);
}

}  // namespace

double Decode(Format format, uint32_t pattern) {
  const int64_t half = int64_t{1} << (format.bits - 1);
  const bool negative = pattern >= half;
  if (format.fixed) {
    return std::ldexp(negative ? pattern - 2 * half : pattern,
                      -format.fraction_bits);
  }
  const int64_t one = int64_t{1} << format.fraction_bits;
  const int64_t fraction = pattern % one;
  const int field = static_cast<int>(pattern % half / one);
  double magnitude = fraction == 0 ? kInfinity : std::nan("");
  if (field <= 2 * MaxExponent(format)) {
    magnitude = std::ldexp(
        field == 0 ? fraction : one + fraction,
        std::max(field, 1) - MaxExponent(format) - format.fraction_bits);
  }
  return negative ? -magnitude : magnitude;
}

uint32_t Encode(Format format, double value) {
  const int64_t half = int64_t{1} << (format.bits - 1);
  const auto steps = static_cast<int64_t>(value / Spacing(format, value));
  if (format.fixed) return steps < 0 ? steps + 2 * half : steps;
  const int64_t binades = ExponentOf(format, value) + MaxExponent(format) - 1;
  return (std::signbit(value) ? half : 0) + (binades << format.fraction_bits) +
         std::abs(steps);
}

double Spacing(Format format, double value) {
  const int exponent = format.fixed ? 0 : ExponentOf(format, value);
  return std::ldexp(1, exponent - format.fraction_bits);
}

double Round(Format format, double value) {
  if (!std::isfinite(value)) return value;
  const double spacing = Spacing(format, value);
  if (format.fixed) {
    const double half = std::ldexp(1, format.bits - 1);
    return spacing *
           std::clamp(std::floor(value / spacing + 0.5), -half, half - 1);
  }
  const double rounded = spacing * std::nearbyint(value / spacing);
  return std::abs(rounded) < std::ldexp(2, MaxExponent(format))
             ? rounded
             : std::copysign(kInfinity, value);
}

}  // namespace csrblocksparse::test
