#include "tools/import/arrays/npy.h"

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "tests/support/status_matchers.h"

namespace sparse_matmul::internal {
namespace {

// Files from NumPy itself are in tests/tools/cli/npy_test.py. These are the
// ones that it would not write, and shapes that no command takes.

using ::testing::ElementsAre;

absl::StatusOr<Array> Parse(const std::string& header,
                            const std::vector<float>& data = {}) {
  std::vector<uint8_t> file = {0x93, 'N', 'U', 'M', 'P', 'Y', 1, 0};
  file.push_back(header.size() % 256);
  file.push_back(header.size() / 256);
  file.insert(file.end(), header.begin(), header.end());
  const auto* bytes = reinterpret_cast<const uint8_t*>(data.data());
  file.insert(file.end(), bytes, bytes + data.size() * sizeof(float));
  return ParseNpy(file);
}

std::string WithShape(const std::string& shape) {
  return absl::StrCat(
      "{'descr': '<f4', 'fortran_order': False, 'shape': ", shape, "}");
}

TEST(NpyTest, RoundTripsEveryRank) {
  for (const Array& array : {Array{{}, {1}}, Array{{2}, {1, 2}},
                             Array{{0, 5}, {}}, Array{{1, 2, 1}, {1, 2}}}) {
    const absl::StatusOr<Array> parsed = ParseNpy(SerializeNpy(array));
    ASSERT_THAT(parsed, IsOk());
    EXPECT_EQ(parsed->shape, array.shape);
    EXPECT_EQ(parsed->values, array.values);
  }
}

TEST(NpyTest, ReordersThreeFortranAxes) {
  EXPECT_THAT(
      Parse("{'descr': '<f4', 'fortran_order': True, 'shape': (2, 3, 2)}",
            {0, 6, 2, 8, 4, 10, 1, 7, 3, 9, 5, 11})
          .value()
          .values,
      ElementsAre(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11));
}

TEST(NpyTest, TakesOtherWritersSpelling) {
  EXPECT_THAT(
      Parse(R"({"shape":( 1L,2L ),"fortran_order":False,"descr":"<f4"})",
            {1, 2})
          .value()
          .shape,
      ElementsAre(1, 2));
}

TEST(NpyTest, RefusesMalformedHeaders) {
  std::string many_axes = "(";
  for (int i = 0; i < 65; ++i) many_axes += "1,";
  for (const std::string& header : std::vector<std::string>{
           "{}", "[1]", "{'descr", "{'descr' '<f4'}", "{'other': 1}",
           "{'fortran_order': 0}", "{'shape': (), 'shape': ()}",
           WithShape("(-1,)"), WithShape("(1.5,)"), WithShape("(1 1)"),
           WithShape("(,)"), WithShape("(99999999999999999999,)"),
           WithShape(many_axes + ")"), WithShape("(1,)") + "x"}) {
    EXPECT_THAT(Parse(header, {1}), FailsWith("corrupt .npy header")) << header;
  }
}

TEST(NpyTest, RefusesImpossibleSizesBeforeAllocating) {
  for (const char* shape :
       {"(4294967296, 4294967296)", "(9223372036854775807,)",
        "(0, 9223372036854775807)"}) {
    EXPECT_THAT(Parse(WithShape(shape)), FailsWith("too large"));
  }
  EXPECT_THAT(Parse(WithShape("(30000, 30000)")), FailsWith("truncated"));
}

TEST(NpyTest, RefusesDataOfAnyOtherLength) {
  std::vector<uint8_t> file = SerializeNpy({{2}, {1, 2}});
  for (size_t size = 6; size < file.size(); ++size) {
    EXPECT_THAT(ParseNpy(std::vector(file.data(), file.data() + size)),
                FailsWith("truncated"));
  }
  file.push_back(0);
  EXPECT_THAT(ParseNpy(file),
              FailsWith("needs 8 bytes of data, but there are 9"));
}

TEST(NpyTest, RefusesAnUnknownVersion) {
  std::vector<uint8_t> file = SerializeNpy({{}, {1}});
  file[6] = 4;
  EXPECT_THAT(ParseNpy(file), FailsWith("version 4"));
}

}  // namespace

}  // namespace sparse_matmul::internal
