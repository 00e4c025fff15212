#include "layers/files/inflated_size.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <cstring>
#include <optional>
#include <vector>

#include "layers/files/little_endian.h"

namespace sparse_matmul::internal {
namespace {

constexpr int kLongestCode = 15;
constexpr int kEndOfBlock = 256;
constexpr int kLongestMatch = 285;
constexpr int kLengthSymbols = 288;
constexpr int kDistanceSymbols = 32;

constexpr uint32_t Low(uint64_t bits, int count) {
  return bits & ((1U << count) - 1);
}

// Reads a file's bits, least significant first. Past its end they are zeros.
class BitReader {
 public:
  explicit BitReader(std::FILE* file) : file_(file), buffer_(kBytes + 8) {}

  // At least the next 57 bits.
  uint64_t Peek() {
    if (position_ / 8 + 8 > size_) Refill();
    return LoadLittleEndian<uint64_t>(&buffer_[position_ / 8]) >> position_ % 8;
  }

  // Passes over some of the bits that `Peek` gave.
  void Skip(int count) { position_ += count; }

  uint32_t Read(int count) {
    const uint32_t bits = Low(Peek(), count);
    Skip(count);
    return bits;
  }

  void SkipToByte() { position_ += -position_ % 8; }

  void SkipBytes(size_t count) {
    while (count > 0 && !past_end()) {
      Peek();
      const size_t some = std::clamp<size_t>(size_ - position_ / 8, 1, count);
      position_ += 8 * some;
      count -= some;
    }
  }

  bool past_end() const { return ran_out_ || position_ > 8 * size_; }

 private:
  static constexpr size_t kBytes = size_t{1} << 16;

  [[gnu::noinline]] void Refill() {
    ran_out_ = past_end();
    const size_t used = std::min(position_ / 8, size_);
    size_ -= used;
    position_ %= 8;
    std::memmove(buffer_.data(), &buffer_[used], size_);
    size_ += std::fread(&buffer_[size_], 1, kBytes - size_, file_);
    std::memset(&buffer_[size_], 0, 8);
  }

  std::FILE* file_;
  std::vector<uint8_t> buffer_;
  size_t size_ = 0;
  size_t position_ = 0;  // In bits.
  bool ran_out_ = false;
};

// A canonical Huffman code.
class Code {
 public:
  struct Entry {
    uint16_t symbol : 12;
    uint16_t bits : 4;
  };
  static constexpr Entry kUnused = {kLengthSymbols, 1};

  // `lengths` has the bits of each symbol, or zero. False if they cannot fit.
  bool Assign(const uint8_t* lengths, int symbols) {
    const int longest = *std::max_element(lengths, lengths + symbols);
    mask_ = (1U << longest) - 1;
    table_[0] = kUnused;
    uint32_t code = 0;
    for (int bits = 1; bits <= longest; ++bits, code <<= 1) {
      // Shorter codes match whatever this bit is.
      const size_t half = size_t{1} << (bits - 1);
      std::memcpy(&table_[half], table_.data(), half * sizeof(Entry));
      for (int symbol = 0; symbol < symbols; ++symbol) {
        if (lengths[symbol] != bits) continue;
        if (code >> bits != 0) return false;
        Entry& entry = table_[Reversed(code++, bits)];
        entry.symbol = symbol;
        entry.bits = bits;
      }
    }
    return true;
  }

  Entry Decode(uint64_t bits) const { return table_[bits & mask_]; }

 private:
  static uint32_t Reversed(uint32_t code, int bits) {
    uint32_t reversed = 0;
    for (; bits > 0; --bits, code >>= 1) reversed = reversed << 1 | (code & 1);
    return reversed;
  }

  std::vector<Entry> table_ = std::vector<Entry>(1 << kLongestCode);
  uint32_t mask_ = 0;
};

// Each step returns false if the data is damaged or the size is enough.
class Counter {
 public:
  Counter(std::FILE* file, uint64_t enough) : in_(file), enough_(enough) {}

  std::optional<uint64_t> Count() {
    if (!AtMember()) return std::nullopt;
    // As zlib does, this ignores whatever follows the last member.
    while (AtMember()) {
      if (!CountMember()) {
        return size_ > enough_ ? std::optional(size_) : std::nullopt;
      }
    }
    return size_;
  }

 private:
  bool AtMember() { return Low(in_.Peek(), 16) == 0x8b1f; }
  bool MayGoOn() const { return size_ <= enough_ && !in_.past_end(); }

  bool CountMember() {
    const uint64_t start = size_;
    if (!SkipHeader()) return false;
    for (bool last = false; !last;) {
      last = in_.Read(1) != 0;
      if (!CountBlock() || !MayGoOn()) return false;
    }
    in_.SkipToByte();
    in_.SkipBytes(4);  // The CRC.
    const auto stated = static_cast<uint32_t>(in_.Peek());
    in_.Skip(32);
    return stated == static_cast<uint32_t>(size_ - start) && MayGoOn();
  }

  bool SkipHeader() {
    enum : uint8_t { kCrc = 2, kExtra = 4, kName = 8, kComment = 16 };
    if (in_.Read(24) != 0x088b1f) return false;
    const uint32_t flags = in_.Read(8);
    in_.SkipBytes(6);
    if ((flags & kExtra) != 0) in_.SkipBytes(in_.Read(16));
    for (const uint32_t text : {kName, kComment}) {
      while ((flags & text) != 0 && in_.Read(8) != 0) {
      }
    }
    if ((flags & kCrc) != 0) in_.SkipBytes(2);
    return true;
  }

  bool CountBlock() {
    switch (in_.Read(2)) {
      case 0:
        return CountStoredBlock();
      case 1:
        if (!codes_are_fixed_) AssignFixedCodes();
        return CountSymbols();
      case 2:
        return ReadCodes() && CountSymbols();
      default:
        return false;
    }
  }

  bool CountStoredBlock() {
    in_.SkipToByte();
    const uint32_t size = in_.Read(16);
    if ((size ^ in_.Read(16)) != 0xffff) return false;
    in_.SkipBytes(size);
    if (!in_.past_end()) size_ += size;
    return true;
  }

  void AssignFixedCodes() {
    uint8_t lengths[kLengthSymbols];
    std::memset(lengths, 8, kLengthSymbols);
    std::fill(lengths + 144, lengths + 256, 9);
    std::fill(lengths + 256, lengths + 280, 7);
    lengths_.Assign(lengths, kLengthSymbols);
    std::memset(lengths, 5, kDistanceSymbols);
    distances_.Assign(lengths, kDistanceSymbols);
    codes_are_fixed_ = true;
  }

  bool ReadCodes() {
    static constexpr uint8_t kOrder[] = {16, 17, 18, 0, 8,  7, 9,  6, 10, 5,
                                         11, 4,  12, 3, 13, 2, 14, 1, 15};
    codes_are_fixed_ = false;
    const int symbols = 257 + static_cast<int>(in_.Read(5));
    const int total = symbols + 1 + static_cast<int>(in_.Read(5));
    // The lengths of the two codes are themselves coded.
    uint8_t lengths[kLengthSymbols + kDistanceSymbols] = {};
    const uint32_t given = 4 + in_.Read(4);
    for (uint32_t i = 0; i < given; ++i) lengths[kOrder[i]] = in_.Read(3);
    if (!lengths_.Assign(lengths, sizeof(kOrder))) return false;
    for (int i = 0; i < total;) {
      const Code::Entry entry = lengths_.Decode(in_.Peek());
      in_.Skip(entry.bits);
      int length = 0;
      int run = 1;
      if (entry.symbol < 16) {
        length = entry.symbol;
      } else if (entry.symbol == 16 && i > 0) {
        length = lengths[i - 1];
        run = 3 + static_cast<int>(in_.Read(2));
      } else if (entry.symbol == 17) {
        run = 3 + static_cast<int>(in_.Read(3));
      } else if (entry.symbol == 18) {
        run = 11 + static_cast<int>(in_.Read(7));
      } else {
        return false;
      }
      if (run > total - i) return false;
      std::memset(lengths + i, length, run);
      i += run;
    }
    return lengths_.Assign(lengths, symbols) &&
           distances_.Assign(lengths + symbols, total - symbols);
  }

  bool CountSymbols() {
    while (MayGoOn()) {
      // One load serves as many symbols as are sure to lie within it.
      const uint64_t bits = in_.Peek();
      int used = 0;
      int literals = 0;
      Code::Entry entry = lengths_.Decode(bits);
      while (entry.symbol < kEndOfBlock && used <= 57 - 2 * kLongestCode) {
        used += entry.bits;
        ++literals;
        entry = lengths_.Decode(bits >> used);
      }
      size_ += literals;
      in_.Skip(used + entry.bits);
      if (entry.symbol < kEndOfBlock) {
        ++size_;
      } else if (entry.symbol == kEndOfBlock) {
        return true;
      } else if (!CountMatch(entry.symbol)) {
        return false;
      }
    }
    return false;
  }

  bool CountMatch(int symbol) {
    if (symbol > kLongestMatch) return false;
    const uint64_t bits = in_.Peek();
    // After the first eight, each four symbols have one more extra bit.
    const int index = symbol - (kEndOfBlock + 1);
    const int extra = index < 8 || symbol == kLongestMatch ? 0 : index / 4 - 1;
    const int base = index < 8 ? index : (4 + index % 4) << extra;
    const Code::Entry distance = distances_.Decode(bits >> extra);
    if (distance.symbol >= 30) return false;
    in_.Skip(extra + distance.bits + std::max(distance.symbol / 2 - 1, 0));
    size_ += symbol == kLongestMatch ? 258 : 3 + base + Low(bits, extra);
    return true;
  }

  BitReader in_;
  uint64_t enough_;
  uint64_t size_ = 0;
  Code lengths_;  // Of literals and matches.
  Code distances_;
  bool codes_are_fixed_ = false;
};

}  // namespace

std::optional<uint64_t> InflatedSize(std::FILE* file, uint64_t enough) {
  return Counter(file, enough).Count();
}

}  // namespace sparse_matmul::internal
