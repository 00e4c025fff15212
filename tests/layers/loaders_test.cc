#include "sparse_matmul/layers/loaders.h"

#include <zlib.h>

#include <cmath>
#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "tests/support/generators.h"
#include "tests/support/status_matchers.h"
#include "tests/support/temp_folder.h"
#include "tests/support/typed_layers.h"

namespace csrblocksparse::test {
namespace {

using sparse_matmul::internal::FailsWith;
using sparse_matmul::internal::IsOk;
using sparse_matmul::internal::TempFolder;

constexpr const char* kFloatFiles[] = {"x_weights.raw", "x_mask.raw",
                                       "x_bias.raw"};

// Starts with one layer on disk in every form. Each number is exact both in
// float and in Fixed.
class LoadersTest : public testing::Test {
 protected:
  LoadersTest() {
    Random random;
    dense_ = RandomLayer(BlockMask(18, 22, {4, 4}, 0.5, random),
                         kFormats<Fixed>, random);
    Write("x_weights.raw", ValuesAs<float>(dense_.weights));
    Write("x_fixed16_weights.raw", ValuesAs<Fixed>(dense_.weights));
    Write("x_mask.raw",
          std::vector<float>(dense_.mask.kept.begin(), dense_.mask.kept.end()));
    Write("x_bias.raw", ValuesAs<float>(dense_.bias));
  }

  // Writes `name` and `name`.gz.
  template <typename T>
  void Write(const std::string& name, const std::vector<T>& values) const {
    gzFile file = gzopen((folder_.Write(name, values) + ".gz").c_str(), "wb");
    EXPECT_EQ(gzfwrite(values.data(), sizeof(T), values.size(), file),
              values.size());
    EXPECT_EQ(gzclose(file), Z_OK);
  }

  void Shorten(const std::string& name, int bytes) const {
    const std::string path = folder_.Path(name);
    std::filesystem::resize_file(path,
                                 std::filesystem::file_size(path) - bytes);
  }

  // Expects an error with `text` in it, and the destination as it was.
  template <typename T = float>
  void ExpectRefusal(bool zipped, const std::string& text) const {
    auto layer = CreateConstantLayer<T, T>(1, 1, -1);
    EXPECT_THAT(LoadSparseLayer("x_", zipped, &layer, folder_.Path()),
                FailsWith(text));
    EXPECT_TRUE(MatchesOracle(layer, {FullMask(1, 1), {1}, {1}}));
  }

  TempFolder folder_;
  DenseLayer dense_;
};

TEST_F(LoadersTest, LoadsPlainAndZippedFloats) {
  for (const bool zipped : {false, true}) {
    SparseLinearLayer<float, float> layer;
    ASSERT_THAT(LoadSparseLayer("x_", zipped, &layer, folder_.Path()), IsOk());
    EXPECT_EQ(layer.rows(), 18);
    EXPECT_EQ(layer.cols(), 22);
    EXPECT_EQ(layer.block_height(), 4);
    EXPECT_TRUE(MatchesOracle(layer, dense_));
  }
}

TEST_F(LoadersTest, RoundsFloatsToTheWeightType) {
  FixedLayer fixed;
  ASSERT_THAT(LoadSparseLayer(folder_.Path("x_"), false, &fixed), IsOk());
  EXPECT_TRUE(MatchesOracle(fixed, dense_));

  SparseLinearLayer<bfloat16, float> half;
  ASSERT_THAT(LoadLogitLayer("x_", true, folder_.Path(), &half), IsOk());
  for (double& weight : dense_.weights) weight = Round(kBfloat16, weight);
  EXPECT_TRUE(MatchesOracle(half, dense_));
}

TEST_F(LoadersTest, TheWeightTypeSuppliesTheExponentOfFixed16Files) {
  // Callers keep the function in a variable, which an overload would prevent.
  const auto load = LoadSparseLayer<fixed16<5>, fixed16<3>, fixed16_type>;
  SparseLinearLayer<fixed16<5>, fixed16<3>> layer;
  ASSERT_THAT(load("x_", true, &layer, folder_.Path()), IsOk());
  for (double& weight : dense_.weights) weight *= 2;
  EXPECT_TRUE(MatchesOracle(layer, dense_));
}

TEST_F(LoadersTest, NamesAMissingFile) {
  for (const std::string name : kFloatFiles) {
    std::filesystem::rename(folder_.Path(name), folder_.Path("away"));
    ExpectRefusal(false, name + ": No such file");
    std::filesystem::rename(folder_.Path("away"), folder_.Path(name));
  }
}

TEST_F(LoadersTest, NamesATruncatedFile) {
  for (const char* name : {"x_mask.raw", "x_weights.raw", "x_bias.raw"}) {
    for (const bool zipped : {false, true}) {
      const std::string file = std::string(name) + (zipped ? ".gz" : "");
      Shorten(file, 9);
      ExpectRefusal(zipped, file + ": truncated");
    }
  }
}

TEST_F(LoadersTest, NamesAFileWhoseChecksumIsWrong) {
  const std::string name = "x_weights.raw.gz";
  std::filesystem::copy(folder_.Path(name), folder_.Path("bytes"));
  std::vector<uint8_t> bytes;
  ASSERT_THAT(ReadArrayFromFile("bytes", &bytes, folder_.Path()), IsOk());
  bytes[bytes.size() - 8] ^= 1;
  folder_.Write(name, bytes);
  ExpectRefusal(true, name + ": corrupt");
}

TEST_F(LoadersTest, RefusesSizesThatDisagree) {
  Shorten("x_mask.raw", 4);
  ExpectRefusal(false, "the mask has 395 values, but there are 396 weights");
}

TEST_F(LoadersTest, RefusesWeightsThatAreOrWouldBecomeNonFinite) {
  Write("x_weights.raw", std::vector<float>(dense_.weights.size(), NAN));
  ExpectRefusal(false, "is NaN");
  Write("x_weights.raw", std::vector<float>(dense_.weights.size(), 1e5F));
  ExpectRefusal<fp16>(false, "too large for float16");
  ExpectRefusal<fp16>(true, "x_weights.raw.gz: 100000 at row");
}

TEST_F(LoadersTest, ReadsArraysAndKeepsTheOldOneOnAnError) {
  const std::vector<int16_t> written = {1, -2, 3};
  Write("array", written);
  for (const std::string name : {"array", "array.gz"}) {
    std::vector<int16_t> array(9);
    EXPECT_THAT(ReadArrayFromFile(name, &array, folder_.Path()), IsOk());
    EXPECT_EQ(array, written);

    std::vector<float> floats = {7};
    EXPECT_THAT(ReadArrayFromFile(folder_.Path(name), &floats),
                FailsWith(name + ": its 6 bytes are not a whole number"));
    EXPECT_EQ(floats, std::vector<float>{7});
  }
}

}  // namespace
}  // namespace csrblocksparse::test
