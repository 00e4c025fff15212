#include "layers/model/file/checksum.h"

#include <cstdint>
#include <vector>

#include "gtest/gtest.h"
#include "tests/support/generators.h"

namespace sparse_matmul::internal {
namespace {

uint32_t BitByBit(absl::Span<const uint8_t> bytes) {
  uint32_t remainder = 0xFFFFFFFF;
  for (size_t bit = 0; bit < 8 * bytes.size(); ++bit) {
    const bool odd = ((remainder ^ bytes[bit / 8] >> bit % 8) & 1) != 0;
    remainder = odd ? remainder >> 1 ^ 0xEDB88320 : remainder >> 1;
  }
  return ~remainder;
}

TEST(ChecksumTest, GivesTheStandardsCheckValue) {
  EXPECT_EQ(Checksum({'1', '2', '3', '4', '5', '6', '7', '8', '9'}),
            0xCBF43926);
}

TEST(ChecksumTest, IsRightAtEveryLengthAndAlignment) {
  csrblocksparse::test::Random random;
  std::vector<uint8_t> bytes(3000);
  for (uint8_t& byte : bytes)
    byte = static_cast<uint8_t>(random.Between(0, 255));
  for (size_t first = 0; first < 9; ++first) {
    for (size_t size = 0; size < 2900; size += 1 + size / 20) {
      const auto some = absl::MakeConstSpan(bytes).subspan(first, size);
      ASSERT_EQ(Checksum(some), BitByBit(some)) << size << " from " << first;
    }
  }
}

}  // namespace
}  // namespace sparse_matmul::internal
