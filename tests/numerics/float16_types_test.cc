#include "sparse_matmul/numerics/float16_types.h"

#include <cmath>
#include <cstdint>
#include <limits>

#include "absl/base/casts.h"
#include "gtest/gtest.h"
#include "tests/support/formats.h"
#include "tests/support/typed_layers.h"

namespace csrblocksparse::test {
namespace {

using Limits = std::numeric_limits<float>;

// Tells the zeros apart, and takes any NaN for any other.
bool Same(double a, double b) {
  return std::isnan(a) ? std::isnan(b)
                       : a == b && std::signbit(a) == std::signbit(b);
}

template <typename T>
bool RoundsCorrectly(float value) {
  return Same(Decode(kFormat<T>, T(value).raw_val()), Round(kFormat<T>, value));
}

template <typename T>
class HalfFloatTest : public testing::Test {};
using HalfFloats = testing::Types<fp16, bfloat16>;
TYPED_TEST_SUITE(HalfFloatTest, HalfFloats, );

TYPED_TEST(HalfFloatTest, WidensEveryPatternExactly) {
  for (uint32_t pattern = 0; pattern <= 0xFFFF; ++pattern) {
    const TypeParam number(static_cast<uint16_t>(pattern));
    ASSERT_TRUE(
        Same(static_cast<float>(number), Decode(kFormat<TypeParam>, pattern)))
        << "pattern " << pattern;
  }
}

// Rounding is monotonic, so these decide it for every float.
TYPED_TEST(HalfFloatTest, RoundsEveryValueAndEveryTieAndTheirNeighbours) {
  for (uint32_t pattern = 0; pattern <= 0xFFFF; ++pattern) {
    const double value = Decode(kFormat<TypeParam>, pattern);
    if (!std::isfinite(value)) continue;
    const double tie =
        value + std::copysign(Spacing(kFormat<TypeParam>, value) / 2, value);
    for (const double centre : {value, tie}) {
      const auto exact = static_cast<float>(centre);
      for (const float x : {std::nextafter(exact, -Limits::infinity()), exact,
                            std::nextafter(exact, Limits::infinity())}) {
        ASSERT_TRUE(RoundsCorrectly<TypeParam>(x)) << x;
      }
    }
  }
}

TYPED_TEST(HalfFloatTest, RoundsFloatsOfEveryExponent) {
  constexpr int kPrimeStep = 65521;
  for (int64_t bits = 0; bits <= 0xFFFFFFFF; bits += kPrimeStep) {
    const auto value = absl::bit_cast<float>(static_cast<uint32_t>(bits));
    ASSERT_TRUE(RoundsCorrectly<TypeParam>(value)) << value;
  }
}

TYPED_TEST(HalfFloatTest, KeepsInfinityAndNanWhateverItsPayload) {
  for (const uint32_t bits : {0x7F800000U, 0xFF800000U, 0x7F800001U,
                              0x7FC00000U, 0x7FFFFFFFU, 0xFFFFFFFFU}) {
    EXPECT_TRUE(RoundsCorrectly<TypeParam>(absl::bit_cast<float>(bits)))
        << bits;
  }
}

TEST(HalfFloatPatternsTest, AreThoseOfTheStandards) {
  EXPECT_EQ(fp16().raw_val(), 0);
  EXPECT_EQ(fp16(1.0F).raw_val(), 0x3C00);
  EXPECT_EQ(fp16(-2.0F).raw_val(), 0xC000);
  EXPECT_EQ(fp16(65519.0F).raw_val(), 0x7BFF);
  EXPECT_EQ(fp16(65520.0F).raw_val(), 0x7C00);
  EXPECT_EQ(fp16(0x1p-24F).raw_val(), 1);
  EXPECT_EQ(fp16(0x1p-25F).raw_val(), 0);
  EXPECT_EQ(bfloat16().raw_val(), 0);
  EXPECT_EQ(bfloat16(1.0F).raw_val(), 0x3F80);
  EXPECT_EQ(bfloat16(3.14159265F).raw_val(), 0x4049);
  EXPECT_EQ(bfloat16(Limits::max()).raw_val(), 0x7F80);
}

}  // namespace
}  // namespace csrblocksparse::test
