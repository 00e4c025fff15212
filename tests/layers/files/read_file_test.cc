#include "layers/files/read_file.h"

#include <zlib.h>

#include <cstddef>
#include <cstdint>
#include <random>
#include <string>
#include <vector>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "layers/files/gzip_file.h"
#include "tests/support/status_matchers.h"
#include "tests/support/temp_folder.h"

namespace sparse_matmul::internal {
namespace {

constexpr size_t kPlenty = size_t{1} << 20;

std::vector<uint8_t> Noise(size_t size) {
  std::minstd_rand random(1);
  std::vector<uint8_t> bytes(size);
  for (uint8_t& byte : bytes) byte = static_cast<uint8_t>(random());
  return bytes;
}

std::string WriteGzip(const std::string& path,
                      const std::vector<uint8_t>& bytes) {
  gzFile file = gzopen(path.c_str(), "wb");
  EXPECT_EQ(gzfwrite(bytes.data(), 1, bytes.size(), file), bytes.size());
  EXPECT_EQ(gzclose(file), Z_OK);
  return path;
}

class BothReadersTest : public testing::TestWithParam<decltype(&ReadFile)> {
 protected:
  TempFolder folder_;
};

TEST_P(BothReadersTest, ReadsPlainFilesUpToTheLimit) {
  for (const size_t size : {0, 1, 65536, 200001}) {
    const std::string path = folder_.Write("plain", Noise(size));
    const auto bytes = GetParam()(path, size);
    ASSERT_THAT(bytes, IsOk());
    EXPECT_EQ(*bytes, Noise(size));
  }
}

TEST_P(BothReadersTest, RefusesOneByteTooMany) {
  const std::string path = folder_.Write("plain", Noise(100));
  EXPECT_THAT(GetParam()(path, 99), FailsWith(path + ": too large"));
}

TEST_P(BothReadersTest, StopsReadingAnEndlessStream) {
  EXPECT_THAT(GetParam()("/dev/zero", kPlenty), FailsWith("too large"));
}

TEST_P(BothReadersTest, NamesAMissingFile) {
  const std::string path = folder_.Path("missing");
  const auto bytes = GetParam()(path, kPlenty);
  EXPECT_THAT(bytes, FailsWith(path + ": No such file"));
  EXPECT_TRUE(absl::IsNotFound(bytes.status()));
}

TEST_P(BothReadersTest, RefusesAFolder) {
  EXPECT_THAT(GetParam()(folder_.Path(), kPlenty),
              FailsWith(folder_.Path() + ": Is a directory"));
}

INSTANTIATE_TEST_SUITE_P(, BothReadersTest,
                         testing::Values(&ReadFile, &ReadGzipFile));

TEST(ReadGzipFileTest, LimitsTheInflatedSize) {
  const TempFolder folder;
  const std::vector<uint8_t> zeros(200000);
  const std::string path = WriteGzip(folder.Path("a.gz"), zeros);
  EXPECT_EQ(ReadGzipFile(path, zeros.size()).value(), zeros);
  EXPECT_THAT(ReadGzipFile(path, zeros.size() - 1), FailsWith("too large"));
  EXPECT_TRUE(CheckInflatedSize(path, zeros.size()).ok());
  EXPECT_THAT(CheckInflatedSize(path, zeros.size() - 1),
              FailsWith("too large"));
}

TEST(ReadGzipFileTest, MeasuresALargeFileWhoseTrailerUnderstatesIt) {
  const TempFolder folder;
  const std::vector<uint8_t> member =
      ReadFile(WriteGzip(folder.Path("a.gz"), std::vector<uint8_t>(kPlenty)),
               kPlenty)
          .value();
  std::vector<uint8_t> members;
  for (int i = 0; i < 33; ++i) {
    members.insert(members.end(), member.begin(), member.end());
  }
  const std::string path = folder.Write("many.gz", members);
  EXPECT_EQ(ReadGzipFile(path, 33 * kPlenty).value().size(), 33 * kPlenty);
  EXPECT_THAT(ReadGzipFile(path, 33 * kPlenty - 1), FailsWith("too large"));
}

TEST(ReadGzipFileTest, RefusesEveryTruncation) {
  const TempFolder folder;
  std::vector<uint8_t> bytes =
      ReadFile(WriteGzip(folder.Path("a.gz"), Noise(100)), kPlenty).value();
  // From zlib 1.3.2 on, it takes four bytes to be recognised as gzip.
  while (bytes.size() > 4) {
    bytes.pop_back();
    const std::string path = folder.Write("cut.gz", bytes);
    EXPECT_THAT(ReadGzipFile(path, kPlenty), FailsWith(path + ": truncated"));
  }
}

TEST(ReadGzipFileTest, RefusesCorruptData) {
  const TempFolder folder;
  std::vector<uint8_t> bytes =
      ReadFile(WriteGzip(folder.Path("a.gz"), Noise(100)), kPlenty).value();
  bytes[bytes.size() / 2] ^= 1;
  const std::string path = folder.Write("bad.gz", bytes);
  EXPECT_THAT(ReadGzipFile(path, kPlenty), FailsWith(path + ": corrupt"));
}

}  // namespace
}  // namespace sparse_matmul::internal
