#include "layers/model/graph/encode.h"

#include <limits>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "tests/support/float_matrix.h"
#include "tests/support/status_matchers.h"

namespace sparse_matmul::internal {
namespace {

using ::testing::ElementsAre;

TEST(EncodeTest, RoundsToThePrecisionOfEachFloatType) {
  const BlockCsr weights = FloatMatrix(3, {1 + 0x1p-20F, 1 + 0x1p-10F, -2});
  const auto rounded = [&](ElementType type) {
    return DecodeRow(Encode(weights, type).value(), 0);
  };
  EXPECT_THAT(rounded(ElementType::kFloat32),
              ElementsAre(1 + 0x1p-20, 1 + 0x1p-10, -2));
  EXPECT_THAT(rounded(ElementType::kFloat16), ElementsAre(1, 1 + 0x1p-10, -2));
  EXPECT_THAT(rounded(ElementType::kBfloat16), ElementsAre(1, 1, -2));
}

TEST(EncodeTest, RefusesAWeightThatWouldBecomeInfinite) {
  EXPECT_THAT(Encode(FloatMatrix(1, {65519}), ElementType::kFloat16), IsOk());
  EXPECT_THAT(
      Encode(FloatMatrix(2, {0, 0, -65520, 1e9}), ElementType::kFloat16),
      FailsWith("row 1, column 0, -65520, is too large for float16"));
  EXPECT_THAT(Encode(FloatMatrix(1, {std::numeric_limits<float>::max()}),
                     ElementType::kBfloat16),
              FailsWith("too large for bfloat16"));
}

}  // namespace

}  // namespace sparse_matmul::internal
