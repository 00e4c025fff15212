// What MatMul refuses, and what it says.

#include <cstdint>
#include <limits>
#include <vector>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "sparse_matmul/matmul.h"
#include "tests/support/status_matchers.h"

namespace sparse_matmul::internal {
namespace {

using ::testing::Each;
using ::testing::ElementsAre;

constexpr float kOne = 1;

TEST(MatMulArgumentsTest, AMismatchShowsBothShapes) {
  EXPECT_THAT(MatMulShape({4, 16}, {8, 32}),
              FailsWith("cannot multiply [4, 16] by [8, 32]: the axes to sum "
                        "over have sizes 16 and 8"));
  EXPECT_THAT(MatMulShape({4, 16}, {16}, {true, true, {}}),
              FailsWith("[4, 16] transposed by [16]:"));
  EXPECT_THAT(MatMulShape({2, 4, 1}, {3, 1, 4}),
              FailsWith("[2, 4, 1] by [3, 1, 4]: batch axes of sizes 2 and 3"));
  EXPECT_THAT(MatMulShape({0, 4, 1}, {3, 1, 4}), FailsWith("sizes 0 and 3"));
  EXPECT_THAT(MatMulShape({4, 1}, {3, 4}), FailsWith("sizes 1 and 3"));
  EXPECT_THAT(MatMulShape({}, {3}), FailsWith("[] by [3]: a scalar"));
  EXPECT_THAT(MatMulShape({3}, {3, -1}), FailsWith("negative"));
  EXPECT_THAT(MatMulShape(std::vector<int64_t>(17, 1), {1}),
              FailsWith("16 axes"));
}

TEST(MatMulArgumentsTest, PermNamesEachAxisOnce) {
  MatMulOptions options;
  options.perm = {-1, 0, -2};
  const auto shape = MatMulShape({2, 3, 4}, {4, 5}, options);
  ASSERT_THAT(shape, IsOk());
  EXPECT_THAT(*shape, ElementsAre(5, 2, 3));
  for (const std::vector<int>& perm :
       std::vector<std::vector<int>>{{0, 1},
                                     {0, 1, 2, 3},
                                     {0, 1, 1},
                                     {0, 2, -1},
                                     {0, 1, 3},
                                     {0, 1, std::numeric_limits<int>::min()}}) {
    options.perm = perm;
    EXPECT_THAT(MatMulShape({2, 3, 4}, {4, 5}, options),
                FailsWith("is not an order of the product's 3 axes"));
  }
}

TEST(MatMulArgumentsTest, TypesAreFloatsAndAlike) {
  const double wide = 1;
  const int32_t whole = 1;
  EXPECT_THAT(MatMul({&kOne, {1}}, {&wide, {1}}),
              FailsWith("float32 by float64"));
  EXPECT_THAT(MatMul({&whole, {1}}, {&whole, {1}}),
              FailsWith("int32 by int32"));
}

TEST(MatMulArgumentsTest, ThreadsAreNotNegative) {
  MatMulOptions options;
  options.threads = -1;
  EXPECT_THAT(MatMul({&kOne, {1}}, {&kOne, {1}}, options),
              FailsWith("threads is -1"));
}

TEST(MatMulArgumentsTest, AHugeResultIsRefused) {
  const auto outer_product = [](int64_t size) {
    return MatMul({&kOne, {size, 1}, {0, 0}}, {&kOne, {1, size}, {0, 0}});
  };
  EXPECT_THAT(outer_product(1 << 20),
              FailsWith("[1048576, 1] by [1, 1048576]: a result may have"));
  EXPECT_THAT(outer_product(int64_t{1} << 32), FailsWith("too many elements"));
}

TEST(MatMulArgumentsTest, AnEmptyResultTakesNoTime) {
  constexpr int64_t kHuge = int64_t{1} << 40;
  const auto out = MatMul({&kOne, {kHuge, 0, 1}}, {&kOne, {1, 1}});
  ASSERT_THAT(out, IsOk());
  EXPECT_THAT(out->shape(), ElementsAre(kHuge, 0, 1));
}

TEST(MatMulArgumentsTest, TheStrideOfAnAxisOfOneIsNeverUsed) {
  constexpr int64_t kWild = std::numeric_limits<int64_t>::min();
  const TensorView x(&kOne, {1, 1, 1}, {kWild, kWild, kWild});
  float out = 0;
  EXPECT_THAT(MatMulInto(x, x, {&out, x.shape(), x.strides()}), IsOk());
  EXPECT_EQ(out, 1);
}

TEST(MatMulArgumentsTest, OutFitsAndOverlapsNothing) {
  std::vector<float> memory(12, 1);
  float* const data = memory.data();
  const TensorView x(data, {2, 2});
  const TensorView y(data + 11, {2, 2}, {-2, -1});
  double wide[4];
  EXPECT_THAT(MatMulInto(x, y, {data + 4, {4}}),
              FailsWith("out is float32[4], but the product of [2, 2] and "
                        "[2, 2] is float32[2, 2]"));
  EXPECT_THAT(MatMulInto(x, y, {wide, {2, 2}}), FailsWith("out is float64"));
  EXPECT_THAT(MatMulInto(x, y, {data + 3, {2, 2}}), FailsWith("overlaps x"));
  EXPECT_THAT(MatMulInto(x, y, {data + 5, {2, 2}}), FailsWith("overlaps y"));
  EXPECT_THAT(MatMulInto(x, y, {data + 4, {2, 2}, {0, 1}}),
              FailsWith("may coincide"));
  EXPECT_THAT(MatMulInto(x, y, {data + 5, {2, 2}, {1, -1}}),
              FailsWith("may coincide"));
  EXPECT_THAT(memory, Each(1));
  EXPECT_THAT(MatMulInto(x, y, {data + 4, {2, 2}}), IsOk());
  EXPECT_THAT(memory, ElementsAre(1, 1, 1, 1, 2, 2, 2, 2, 1, 1, 1, 1));
}

}  // namespace
}  // namespace sparse_matmul::internal
