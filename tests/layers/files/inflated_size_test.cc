#include "layers/files/inflated_size.h"

#include <zlib.h>

#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <optional>
#include <random>
#include <vector>

#include "gtest/gtest.h"

namespace sparse_matmul::internal {
namespace {

using Bytes = std::vector<uint8_t>;

constexpr uint64_t kPlenty = uint64_t{1} << 40;

// Literals so skewed that some have the longest codes, between matches of every
// length and distance.
Bytes Mixture(size_t size) {
  std::minstd_rand random(1);
  std::geometric_distribution<int> literal(0.2);
  Bytes bytes;
  while (bytes.size() < size) {
    for (size_t i = 1 + random() % 40; i > 0; --i) {
      bytes.push_back(static_cast<uint8_t>(37 * literal(random)));
    }
    const size_t reach = size_t{2} << random() % 15;
    const size_t distance = 1 + random() % reach % bytes.size();
    for (size_t i = random() % 300; i > 0; --i) {
      bytes.push_back(bytes[bytes.size() - distance]);
    }
  }
  bytes.resize(size);
  return bytes;
}

Bytes Gzip(Bytes bytes, int level = 6, int strategy = Z_DEFAULT_STRATEGY,
           gz_header* header = nullptr) {
  z_stream stream = {};
  EXPECT_EQ(deflateInit2(&stream, level, Z_DEFLATED, 31, 8, strategy), Z_OK);
  if (header != nullptr) deflateSetHeader(&stream, header);
  Bytes zipped(deflateBound(&stream, bytes.size()) + 64);
  stream.next_in = bytes.data();
  stream.avail_in = bytes.size();
  stream.next_out = zipped.data();
  stream.avail_out = zipped.size();
  EXPECT_EQ(deflate(&stream, Z_FINISH), Z_STREAM_END);
  zipped.resize(stream.total_out);
  deflateEnd(&stream);
  return zipped;
}

std::optional<uint64_t> SizeOf(Bytes zipped, uint64_t enough = kPlenty) {
  std::FILE* file = fmemopen(zipped.data(), zipped.size(), "rb");
  const std::optional<uint64_t> size = InflatedSize(file, enough);
  EXPECT_EQ(std::fclose(file), 0);
  return size;
}

TEST(InflatedSizeTest, CountsEveryKindOfBlock) {
  for (const size_t size : {0, 1, 300, 700'001}) {
    const Bytes bytes = Mixture(size);
    for (const int level : {0, 1, 6}) {
      for (const int strategy :
           {Z_DEFAULT_STRATEGY, Z_FIXED, Z_HUFFMAN_ONLY, Z_RLE}) {
        EXPECT_EQ(SizeOf(Gzip(bytes, level, strategy)), size)
            << "level " << level << ", strategy " << strategy;
      }
    }
  }
}

TEST(InflatedSizeTest, PassesOverEveryFieldOfAHeader) {
  Bytes extra(65535, 1);
  Bytef text[] = "weights.raw";
  gz_header header = {};
  header.extra = extra.data();
  header.extra_len = extra.size();
  header.name = header.comment = text;
  header.hcrc = 1;
  EXPECT_EQ(SizeOf(Gzip(Mixture(999), 6, Z_DEFAULT_STRATEGY, &header)), 999U);
}

TEST(InflatedSizeTest, AddsUpMembersAndIgnoresWhatFollows) {
  Bytes file;
  for (const int strategy : {Z_FIXED, Z_DEFAULT_STRATEGY, Z_FIXED}) {
    const Bytes member = Gzip(Mixture(5000), 6, strategy);
    file.insert(file.end(), member.begin(), member.end());
  }
  EXPECT_EQ(SizeOf(file), 15000U);
  file.insert(file.end(), 100, 0x1f);
  EXPECT_EQ(SizeOf(file), 15000U);
}

TEST(InflatedSizeTest, StopsOnceItHasEnough) {
  const Bytes zipped = Gzip(Bytes(1'000'000));
  EXPECT_EQ(SizeOf(zipped, 1'000'000), 1'000'000U);
  EXPECT_EQ(SizeOf(zipped, 999'999), 1'000'000U);
  EXPECT_GT(SizeOf(zipped, 1000), 1000U);
  EXPECT_LT(SizeOf(zipped, 1000), 2000U);
}

TEST(InflatedSizeTest, GivesNoWrongSizeForDamagedData) {
  EXPECT_EQ(SizeOf(Mixture(100)), std::nullopt);
  for (const int level : {0, 6}) {
    const Bytes zipped = Gzip(Mixture(level == 0 ? 50 : 2000), level);
    const std::optional<uint64_t> size = SizeOf(zipped);
    for (size_t i = 1; i < zipped.size(); ++i) {
      EXPECT_EQ(SizeOf({zipped.data(), zipped.data() + i}), std::nullopt) << i;
      Bytes flipped = zipped;
      flipped[i] ^= 1 << i % 8;
      if (const auto found = SizeOf(flipped)) {
        EXPECT_EQ(found, size) << i;
      }
    }
  }
}

}  // namespace
}  // namespace sparse_matmul::internal
