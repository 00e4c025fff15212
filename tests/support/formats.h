// The number formats, defined by arithmetic on doubles. The library defines
// them by bit manipulation, so the two can check each other.

#ifndef TESTS_SUPPORT_FORMATS_H_
#define TESTS_SUPPORT_FORMATS_H_

#include <cstddef>
#include <cstdint>

namespace csrblocksparse::test {

struct Format {
  int bits = 0;
  int fraction_bits = 0;  // The stored ones, in a float format.
  bool fixed = false;

  constexpr size_t bytes() const { return bits / 8; }
};

inline constexpr Format kFloat32 = {32, 23};
inline constexpr Format kBfloat16 = {16, 7};
inline constexpr Format kFloat16 = {16, 10};

// The value of a stored pattern.
double Decode(Format format, uint32_t pattern);

// The pattern of a finite value that the format holds exactly.
uint32_t Encode(Format format, double value);

// The gap between the format's values around `value`.
double Spacing(Format format, double value);

// The nearest value. Float formats send ties to even and overflow to infinity.
// Fixed ones send ties upwards and saturate.
double Round(Format format, double value);

}  // namespace csrblocksparse::test

#endif  // TESTS_SUPPORT_FORMATS_H_
