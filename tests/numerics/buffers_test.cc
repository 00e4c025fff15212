// Aligned buffers, views of them, and CheckResult.

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <utility>
#include <vector>

#include "gtest/gtest-spi.h"
#include "gtest/gtest.h"
#include "sparse_matmul/numerics/cache_aligned_vector.h"
#include "sparse_matmul/numerics/test_utils.h"
#include "sparse_matmul/numerics/vector_view.h"

namespace csrblocksparse {
namespace {

using Floats = std::vector<float>;

template <typename Buffer>
Floats Contents(const Buffer& buffer) {
  Floats values(buffer.size());
  for (size_t i = 0; i < values.size(); ++i) {
    values[i] = static_cast<float>(buffer.data()[i]);
  }
  return values;
}

template <typename Buffer>
std::vector<int> Shape(const Buffer& buffer) {
  return {buffer.rows(), buffer.cols(), buffer.col_stride()};
}

FatCacheAlignedVector<float> ThreeByTwo() {
  return {Floats{1, 2, 3, 4, 5, 6}, 3};
}

TEST(BufferTest, StartsAsZerosOnACacheLine) {
  for (const int size : {1, 3, 17, 1000}) {
    const CacheAlignedVector<fp16> buffer(size);
    EXPECT_EQ(reinterpret_cast<uintptr_t>(buffer.data()) % 64, 0U);
    EXPECT_EQ(Contents(buffer), Floats(size));
    EXPECT_EQ(Shape(buffer), (std::vector{size, 1, size}));
  }
}

TEST(BufferTest, FillsWithValuesAndNotWithRawIntegers) {
  FatCacheAlignedVector<fixed16<3>> buffer(2, 2);
  buffer.FillOnes();
  EXPECT_EQ(Contents(buffer), Floats(4, 1));
  buffer.FillWith(fixed16<3>(-2.5F));
  EXPECT_EQ(Contents(buffer), Floats(4, -2.5F));
  buffer.FillZero();
  EXPECT_EQ(Contents(buffer), Floats(4, 0));
}

TEST(BufferTest, FillRandomCoversItsRangeAndRepeats) {
  CacheAlignedVector<float> buffer(2000);
  buffer.FillRandom();
  const Floats first = Contents(buffer);
  EXPECT_NEAR(*std::min_element(first.begin(), first.end()), -9.9, 0.1);
  EXPECT_NEAR(*std::max_element(first.begin(), first.end()), 9.9, 0.1);
  buffer.FillRandom(2, 3);
  EXPECT_NEAR(*std::min_element(buffer.begin(), buffer.end()), 2.01, 0.01);
  EXPECT_NEAR(*std::max_element(buffer.begin(), buffer.end()), 2.99, 0.01);
  buffer.FillRandom();
  EXPECT_EQ(Contents(buffer), first);
}

TEST(BufferTest, ConstructorsConvertEachValue) {
  const CacheAlignedVector<float> floats(Floats{0.3F, -1.5F, 100, 2});
  const CacheAlignedVector<fixed16<2>> fixed(floats);
  EXPECT_EQ(Contents(fixed), (Floats{2458 / 8192.F, -1.5F, 32767 / 8192.F, 2}));

  const FatCacheAlignedVector<fixed16<13>> coarse(fixed, 2);
  const FatCacheAlignedVector<bfloat16> halves(coarse);
  EXPECT_EQ(Contents(halves), (Floats{0.25F, -1.5F, 4, 2}));
  EXPECT_EQ(Shape(halves), (std::vector{2, 2, 2}));
}

TEST(BufferTest, Fixed32ConvertsWithoutPassingThroughFloat) {
  const std::vector<fixed32<4>> fine = {fixed32<4>(0x7FFFFF02)};
  EXPECT_EQ(CacheAlignedVector<fixed32<5>>(fine)[0].raw_val(), 0x3FFFFF81);
}

TEST(BufferTest, CopiesAreDeepAndMovesLeaveAnEmptyBuffer) {
  FatCacheAlignedVector<float> original = ThreeByTwo();
  FatCacheAlignedVector<float> copy = original;
  copy.FillZero();
  const float* const memory = original.data();
  copy = std::move(original);
  EXPECT_EQ(copy.data(), memory);
  EXPECT_EQ(Contents(copy), Contents(ThreeByTwo()));
  // NOLINTNEXTLINE(bugprone-use-after-move): the state is documented.
  EXPECT_TRUE(original.empty() && original.rows() == 0);
}

TEST(ViewTest, SliceIsOneColumnOfTheSameMemory) {
  FatCacheAlignedVector<float> buffer = ThreeByTwo();
  buffer.slice(1)[0] = 9;
  EXPECT_EQ(Contents(std::as_const(buffer).slice(1)), (Floats{9, 5, 6}));
  EXPECT_EQ(Shape(buffer.slice(0)), (std::vector{3, 1, 3}));
}

TEST(ViewTest, TakesItsShapeFromABufferOrAnotherView) {
  FatCacheAlignedVector<float> buffer = ThreeByTwo();
  EXPECT_EQ(buffer.AsMutableView().data(), buffer.data());
  EXPECT_EQ(Shape(buffer.AsView()), (std::vector{3, 2, 3}));
  const MutableVectorView<float> strided(buffer.data(), 2, 2, 4);
  EXPECT_EQ(Shape(VectorView<float>(strided)), (std::vector{2, 2, 4}));
  EXPECT_EQ(strided.size(), 4U);
}

TEST(ViewTest, ReshapeKeepsTheElements) {
  const FatCacheAlignedVector<float> buffer = ThreeByTwo();
  VectorView<float> view(buffer);
  view.reshape(2, 3);
  EXPECT_EQ(Shape(view), (std::vector{2, 3, 2}));
  EXPECT_EQ(Contents(view), Contents(buffer));
}

TEST(BufferDeathTest, MisuseAbortsWithAMessage) {
  FatCacheAlignedVector<float> buffer = ThreeByTwo();
  EXPECT_DEATH_IF_SUPPORTED(FatCacheAlignedVector<float>(-1, 2),
                            "size is negative");
  EXPECT_DEATH_IF_SUPPORTED(FatCacheAlignedVector<float>(Floats(5), 2),
                            "does not divide");
  EXPECT_DEATH_IF_SUPPORTED(CacheAlignedVector<float>(SIZE_MAX / 2 + 6),
                            "not fit");
  EXPECT_DEATH_IF_SUPPORTED(buffer.slice(2), "outside the buffer");
  EXPECT_DEATH_IF_SUPPORTED(buffer.AsView().reshape(4, 2), "of the same size");
  EXPECT_DEATH_IF_SUPPORTED(
      VectorView<float>(buffer.data(), 2, 2, 4).reshape(4, 1), "contiguous");
}

void CompareWithOneAndTwo(const Floats& actual) {
  CheckResult(CacheAlignedVector<fixed16<4>>(Floats{1, 2}),
              CacheAlignedVector<float>(actual), /*cols=*/1);
}

TEST(CheckResultTest, AcceptsRoundingAndNothingMore) {
  CompareWithOneAndTwo({1.0004F, 2});
  EXPECT_FATAL_FAILURE(CompareWithOneAndTwo({1, 2.001F}), "at index 1");
  EXPECT_FATAL_FAILURE(CompareWithOneAndTwo({NAN, 2}), "at index 0");
  EXPECT_FATAL_FAILURE(CompareWithOneAndTwo({1}), "size");
}

}  // namespace
}  // namespace csrblocksparse
