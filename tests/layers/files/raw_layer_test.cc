#include "layers/files/raw_layer.h"

#include <cstdint>
#include <limits>
#include <string>
#include <vector>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "layers/files/little_endian.h"
#include "tests/support/shared_data.h"
#include "tests/support/status_matchers.h"
#include "tests/support/temp_folder.h"

namespace sparse_matmul::internal {
namespace {

using ::testing::ElementsAre;
using Floats = std::vector<float>;

constexpr float kNan = std::numeric_limits<float>::quiet_NaN();
constexpr float kInfinity = std::numeric_limits<float>::infinity();

class RawLayerTest : public testing::Test {
 protected:
  RawLayerTest() {
    folder_.Write("a_weights.raw", Floats{1, 2, 3, 4, 5, 6});
    folder_.Write("a_mask.raw", Floats{1, 0, 1, -0.0F, 1, 1});
    folder_.Write("a_bias.raw", Floats{7, 8});
  }

  absl::StatusOr<RawLayer> Read(ElementType type = ElementType::kFloat32) {
    return ReadRawLayer(folder_.Path("a_"), /*zipped=*/false, type);
  }

  TempFolder folder_;
};

TEST_F(RawLayerTest, TakesItsRowsFromTheBias) {
  const absl::StatusOr<RawLayer> layer = Read();
  ASSERT_THAT(layer, IsOk());
  EXPECT_EQ(layer->rows, 2);
  EXPECT_EQ(layer->cols, 3);
  EXPECT_THAT(layer->mask, ElementsAre(1, 0, 1, 0, 1, 1));
  EXPECT_THAT(layer->bias, ElementsAre(7, 8));
  EXPECT_EQ(LoadLittleEndian<float>(layer->weights.data(), 5), 6);
}

TEST_F(RawLayerTest, ReadsFixed16Weights) {
  folder_.Write("a_fixed16_weights.raw",
                std::vector<int16_t>{1, 2, 3, 4, 5, -6});
  const absl::StatusOr<RawLayer> layer = Read(ElementType::kFixed16);
  ASSERT_THAT(layer, IsOk());
  EXPECT_EQ(layer->type, ElementType::kFixed16);
  EXPECT_EQ(layer->cols, 3);
  EXPECT_EQ(LoadLittleEndian<int16_t>(layer->weights.data(), 5), -6);
}

TEST_F(RawLayerTest, RefusesOtherTypes) {
  EXPECT_THAT(Read(ElementType::kBfloat16), FailsWith("not bfloat16"));
}

TEST_F(RawLayerTest, NamesTheMissingFile) {
  EXPECT_THAT(Read(ElementType::kFixed16),
              FailsWith("a_fixed16_weights.raw: No such file"));
}

TEST_F(RawLayerTest, RefusesSizesThatDisagree) {
  folder_.Write("a_mask.raw", Floats{1, 1, 1, 1});
  EXPECT_THAT(Read(), FailsWith("a_mask.raw: the mask has 4 values"));
  folder_.Write("a_weights.raw", Floats{1, 2, 3});
  EXPECT_THAT(Read(), FailsWith("a_weights.raw: 3 weights do not fill the 2"));
  folder_.Write("a_weights.raw", std::string("12345"));
  EXPECT_THAT(Read(), FailsWith("a_weights.raw: truncated"));
  folder_.Write("a_bias.raw", Floats{});
  EXPECT_THAT(Read(), FailsWith("a_bias.raw: the file is empty"));
}

TEST_F(RawLayerTest, RefusesNonFiniteNumbersThatCount) {
  folder_.Write("a_weights.raw", Floats{1, kNan, 3, 4, 5, 6});
  EXPECT_THAT(Read(), IsOk());
  folder_.Write("a_weights.raw", Floats{1, 2, 3, 4, 5, kNan});
  EXPECT_THAT(Read(),
              FailsWith("a_weights.raw: the weight at row 1, column 2 is NaN"));
  folder_.Write("a_mask.raw", Floats{1, kNan, 1, 1, 1, 1});
  EXPECT_THAT(Read(), FailsWith("the mask at row 0, column 1 is NaN"));
  folder_.Write("a_bias.raw", Floats{0, -kInfinity});
  EXPECT_THAT(Read(), FailsWith("a_bias.raw: the bias of row 1 is infinite"));
}

TEST(TrainedRawLayerTest, ReadsLyrasFiles) {
  SKIP_WITHOUT_SHARED_DATA();
  for (const auto type : {ElementType::kFloat32, ElementType::kFixed16}) {
    const absl::StatusOr<RawLayer> layer = ReadRawLayer(
        SharedData("lyra/vocoder/lyra_16khz_conv1d_"), /*zipped=*/true, type);
    ASSERT_THAT(layer, IsOk());
    EXPECT_EQ(layer->rows, 512);
    EXPECT_EQ(layer->cols, 480);
  }
}

}  // namespace
}  // namespace sparse_matmul::internal
