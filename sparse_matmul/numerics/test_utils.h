// A GoogleTest assertion for apps' own tests. The library does not include it.

#ifndef SPARSE_MATMUL_NUMERICS_TEST_UTILS_H_
#define SPARSE_MATMUL_NUMERICS_TEST_UTILS_H_

#include <algorithm>
#include <cmath>
#include <cstddef>

#include "gtest/gtest.h"
#include "sparse_matmul/internal/number_format.h"

namespace csrblocksparse {

// Expects two buffers to agree but for rounding: to one unit in the last place
// of the coarser type, plus the float error of summing `cols` terms as large as
// the largest expected value. Reports the first value that does not.
template <typename Expected, typename Actual>
void CheckResult(const Expected& expected, const Actual& actual, int cols) {
  using sparse_matmul::internal::ElementType;
  using sparse_matmul::internal::FormatOf;
  ASSERT_EQ(expected.size(), actual.size());
  float largest = 0;
  for (size_t i = 0; i < expected.size(); ++i) {
    largest = std::max(largest, std::abs(static_cast<float>(expected[i])));
  }
  float last_place = 0;
  for (const auto format : {FormatOf<typename Expected::value_type>(),
                            FormatOf<typename Actual::value_type>()}) {
    last_place = std::max(
        last_place, format.type == ElementType::kFloat32    ? 0
                    : format.type == ElementType::kBfloat16 ? largest * 0x1p-7F
                    : format.type == ElementType::kFloat16
                        ? largest * 0x1p-10F
                        : std::ldexp(1.0F, -format.fraction_bits));
  }
  const float tolerance =
      last_place + 1e-5F * largest * std::sqrt(std::max<float>(cols, 1));
  for (size_t i = 0; i < expected.size(); ++i) {
    ASSERT_NEAR(static_cast<float>(expected[i]), static_cast<float>(actual[i]),
                tolerance)
        << "at index " << i;
  }
}

}  // namespace csrblocksparse

#endif  // SPARSE_MATMUL_NUMERICS_TEST_UTILS_H_
