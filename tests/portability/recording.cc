#include "tests/portability/recording.h"

#include <cmath>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <ios>

#include "absl/base/casts.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "gtest/gtest.h"
#include "layers/files/read_file.h"
#include "tests/support/isas.h"

namespace sparse_matmul::internal {
namespace {

const char* ReplayFolder() { return std::getenv("SPARSE_MATMUL_REPLAY"); }

std::string PathOf(const char* folder, const std::string& name) {
  const testing::TestInfo* test =
      testing::UnitTest::GetInstance()->current_test_info();
  return absl::StrCat(
      folder, "/",
      absl::StrReplaceAll(
          absl::StrCat(test->test_suite_name(), ".", test->name(), ".", name),
          {{"/", "."}}));
}

bool HaveSameBits(float a, float b) {
  // The scalar kernels then leave a result denormal.
  if (!csrblocksparse::test::kHasFloatMode &&
      std::fpclassify(a) == FP_SUBNORMAL)
    a *= 0;
  return absl::bit_cast<uint32_t>(a) == absl::bit_cast<uint32_t>(b) ||
         (std::isnan(a) && std::isnan(b));
}

}  // namespace

bool IsReplaying() { return ReplayFolder() != nullptr; }

void SaveRecording(const std::string& name, const void* data, size_t bytes) {
  std::filesystem::create_directories(RECORDINGS_DIR);
  const std::string path = PathOf(RECORDINGS_DIR, name);
  std::ofstream file(path, std::ios::binary);
  file.write(static_cast<const char*>(data),
             static_cast<std::streamsize>(bytes));
  EXPECT_TRUE(file.flush()) << "Cannot write " << path;
}

std::vector<uint8_t> LoadRecording(const std::string& name) {
  const auto bytes = ReadFile(PathOf(ReplayFolder(), name), size_t{1} << 30);
  EXPECT_TRUE(bytes.ok()) << bytes.status();
  return bytes.value_or(std::vector<uint8_t>());
}

void ExpectSameBitsEverywhere(
    const std::string& name,
    const std::function<std::vector<float>()>& compute) {
  SCOPED_TRACE(name);
  const std::vector<float> expected = Recorded(name + ".result", compute);
  ASSERT_FALSE(expected.empty());
  csrblocksparse::test::ForEachIsa([&] {
    const std::vector<float> actual = compute();
    ASSERT_EQ(actual.size(), expected.size());
    for (size_t i = 0; i < actual.size(); ++i) {
      ASSERT_TRUE(HaveSameBits(actual[i], expected[i]))
          << "Value " << i << " is " << std::hexfloat << actual[i] << ", not "
          << expected[i];
    }
  });
}

}  // namespace sparse_matmul::internal
