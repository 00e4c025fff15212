#include "layers/model/file/checksum.h"

#include <array>
#include <cstddef>

#include "layers/files/little_endian.h"

namespace sparse_matmul::internal {
namespace {

constexpr size_t kStride = sizeof(uint64_t);
using Tables = std::array<std::array<uint32_t, 256>, kStride>;

// Table n has the remainder of each byte when n zeros follow it.
Tables MakeTables() {
  Tables tables{};
  for (uint32_t byte = 0; byte < 256; ++byte) {
    uint32_t remainder = byte;
    for (auto& table : tables) {
      for (int bit = 0; bit < 8; ++bit)
        remainder = remainder >> 1 ^ (remainder % 2 * 0xEDB88320);
      table[byte] = remainder;
    }
  }
  return tables;
}

}  // namespace

uint32_t Checksum(absl::Span<const uint8_t> bytes) {
  static const Tables kTables = MakeTables();
  uint32_t remainder = ~uint32_t{0};
  for (; bytes.size() >= kStride; bytes.remove_prefix(kStride)) {
    const uint64_t word = LoadLittleEndian<uint64_t>(bytes.data()) ^ remainder;
    remainder = 0;
    for (size_t i = 0; i < kStride; ++i)
      remainder ^= kTables[kStride - 1 - i][word >> 8 * i & 0xFF];
  }
  for (const uint8_t byte : bytes)
    remainder = remainder >> 8 ^ kTables[0][(remainder ^ byte) & 0xFF];
  return ~remainder;
}

}  // namespace sparse_matmul::internal
