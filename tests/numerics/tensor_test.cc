#include "sparse_matmul/numerics/tensor.h"

#include <cstdint>
#include <utility>
#include <vector>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "sparse_matmul/numerics/float16_types.h"
#include "tests/support/status_matchers.h"

namespace sparse_matmul::internal {
namespace {

using ::testing::Each;
using ::testing::ElementsAre;

template <typename T>
void ExpectType(const char* name) {
  EXPECT_STREQ(DTypeName(DTypeOf<T>()), name);
  EXPECT_EQ(DTypeSize(DTypeOf<T>()), sizeof(T)) << name;
}

TEST(DTypeTest, HasNumpysNamesAndTheSizesOfTheTypes) {
  ExpectType<bool>("bool");
  ExpectType<int8_t>("int8");
  ExpectType<uint8_t>("uint8");
  ExpectType<int16_t>("int16");
  ExpectType<uint16_t>("uint16");
  ExpectType<int32_t>("int32");
  ExpectType<uint32_t>("uint32");
  ExpectType<int64_t>("int64");
  ExpectType<uint64_t>("uint64");
  ExpectType<csrblocksparse::fp16>("float16");
  ExpectType<csrblocksparse::bfloat16>("bfloat16");
  ExpectType<float>("float32");
  ExpectType<double>("float64");
}

TEST(TensorViewTest, IsInCOrderUnlessGivenStrides) {
  const float values[24] = {};
  const TensorView plain(values, {2, 3, 4});
  EXPECT_EQ(plain.type(), DType::kFloat32);
  EXPECT_EQ(plain.size(), 24);
  EXPECT_THAT(plain.strides(), ElementsAre(12, 4, 1));
  EXPECT_THAT(TensorView(values + 3, {4, 6}, {-1, 4}).strides(),
              ElementsAre(-1, 4));
  EXPECT_EQ(TensorView(values, {}).size(), 1);
  EXPECT_EQ(TensorView(values, {5, 0, 7}).size(), 0);
}

TEST(TensorViewDeathTest, RequiresAPossibleShape) {
  const float value = 0;
  EXPECT_DEATH_IF_SUPPORTED(TensorView(&value, {2, -1}),
                            "negative or too large");
  EXPECT_DEATH_IF_SUPPORTED(TensorView(&value, {1, 1}, {1}),
                            "one stride for each axis");
}

TEST(OwnedTensorTest, StartsAsZerosAndKeepsItsViewsWhenMoved) {
  auto made = OwnedTensor::Zeros(DType::kInt16, {3, 5});
  ASSERT_THAT(made, IsOk());
  const void* data = made->view().data();
  const OwnedTensor moved = *std::move(made);
  EXPECT_EQ(moved.view().data(), data);
  EXPECT_THAT(moved.shape(), ElementsAre(3, 5));
  EXPECT_EQ(moved.values<int16_t>().size(), 15U);
  EXPECT_THAT(moved.values<int16_t>(), Each(0));
}

TEST(OwnedTensorTest, RefusesWhatItCannotHold) {
  const int64_t huge = int64_t{1} << 40;
  for (const std::vector<int64_t>& shape :
       {{-1},
        {(1 << 30) + 1},
        {huge, huge},
        {0, huge, huge},
        std::vector<int64_t>(kMaxTensorRank + 1, 1)}) {
    EXPECT_THAT(OwnedTensor::Zeros(DType::kFloat32, shape),
                FailsWith(sizeof(size_t) > 4 ? "up to 4294967296 bytes"
                                             : "up to 2147483647 bytes"));
  }
  EXPECT_THAT(OwnedTensor::Zeros(DType::kFloat32, {0, huge}), IsOk());
}

}  // namespace
}  // namespace sparse_matmul::internal
