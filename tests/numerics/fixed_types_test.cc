#include "sparse_matmul/numerics/fixed_types.h"

#include <cmath>
#include <cstdint>
#include <limits>
#include <type_traits>

#include "gtest/gtest.h"
#include "sparse_matmul/numerics/type_utils.h"
#include "tests/support/formats.h"
#include "tests/support/typed_layers.h"

namespace csrblocksparse::test {
namespace {

using Limits = std::numeric_limits<float>;

static_assert(sizeof(fixed16<3>) == 2 && sizeof(fixed32<3>) == 4);
static_assert(std::is_trivially_copyable_v<fixed16<3>>);
static_assert(fixed16<3>::kExponentBits == 3 &&
              fixed16<3>::kMantissaBits == 12);
static_assert(fixed32<3>::kExponentBits == 3 &&
              fixed32<3>::kMantissaBits == 28);
static_assert(!std::is_convertible_v<float, fixed16<3>>);
static_assert(IsFixed16Type<fixed16<3>>() && !IsFixed16Type<fixed32<3>>());
static_assert(IsFixed32Type<fixed32<3>>() && !IsFixed32Type<fixed16<3>>());
static_assert(IsFixedType<fixed16_type>() && !IsFixedType<bfloat16>());
static_assert(std::is_same_v<TypeOfProduct<bfloat16, fp16>::type, float>);
static_assert(TypeOfProduct<fixed16<2>, fixed16<5>>::type::kMantissaBits == 23);

TEST(FixedTypesTest, EveryFixed16SurvivesATripThroughFloat) {
  for (int raw = INT16_MIN; raw <= INT16_MAX; ++raw) {
    const auto value =
        static_cast<float>(fixed16<3>(static_cast<int16_t>(raw)));
    ASSERT_EQ(value, raw / 4096.0);
    ASSERT_EQ(fixed16<3>(value).raw_val(), raw);
  }
}

TEST(FixedTypesTest, FloatsRoundToNearestWithTiesAwayFromZero) {
  for (int raw = 0; raw < INT16_MAX; ++raw) {
    const float tie = (static_cast<float>(raw) + 0.5F) / 4096;
    const float below = std::nextafter(tie, 0.0F);
    ASSERT_EQ(fixed16<3>(tie).raw_val(), raw + 1);
    ASSERT_EQ(fixed16<3>(-tie).raw_val(), -raw - 1);
    ASSERT_EQ(fixed16<3>(below).raw_val(), raw);
    ASSERT_EQ(fixed32<19>(-below).raw_val(), -raw);
  }
}

TEST(FixedTypesTest, FloatsSaturate) {
  for (const float large : {8.0F, 1e10F, Limits::max(), Limits::infinity()}) {
    EXPECT_EQ(fixed16<3>(large).raw_val(), INT16_MAX) << large;
    EXPECT_EQ(fixed16<3>(-large).raw_val(), INT16_MIN) << large;
    EXPECT_EQ(fixed32<3>(large).raw_val(), INT32_MAX) << large;
    EXPECT_EQ(fixed32<3>(-large).raw_val(), INT32_MIN) << large;
  }
  EXPECT_EQ(fixed16<15>(32767.5F).raw_val(), INT16_MAX);
  EXPECT_EQ(fixed32<0>(0x1.fffffep-1F).raw_val(), INT32_MAX - 127);
}

TEST(FixedTypesTest, LowestFloatBecomesTheLowestValue) {
  EXPECT_EQ(static_cast<float>(fixed16<3>(Limits::lowest())), -8);
  EXPECT_EQ(static_cast<float>(fixed32<9>(Limits::lowest())), -512);
}

TEST(FixedTypesTest, NanAndTheDefaultAreZero) {
  EXPECT_EQ(fixed16<3>(Limits::quiet_NaN()).raw_val(), 0);
  EXPECT_EQ(fixed32<3>(Limits::quiet_NaN()).raw_val(), 0);
  EXPECT_EQ(fixed16<3>().raw_val(), 0);
}

template <typename To, typename From>
bool ConvertsCorrectly(From from) {
  const double value = std::ldexp(from.raw_val(), -From::kMantissaBits);
  return std::ldexp(To(from).raw_val(), -To::kMantissaBits) ==
         Round(kFormat<To>, value);
}

TEST(FixedTypesTest, OtherFixedTypesRoundTiesUpwardsAndSaturate) {
  for (int raw = INT16_MIN; raw <= INT16_MAX; ++raw) {
    const fixed16<3> narrow(static_cast<int16_t>(raw));
    const fixed32<0> wide(raw * 65536 + (raw & 0xFFFF));
    ASSERT_TRUE(ConvertsCorrectly<fixed16<5>>(narrow) &&
                ConvertsCorrectly<fixed16<1>>(narrow) &&
                ConvertsCorrectly<fixed32<0>>(narrow) &&
                ConvertsCorrectly<fixed16<0>>(wide) &&
                ConvertsCorrectly<fixed32<31>>(wide))
        << raw;
  }
}

}  // namespace
}  // namespace csrblocksparse::test
