#include "tests/support/guarded_array.h"

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "numerics/platform/platform.h"
#include "tests/support/system.h"

namespace csrblocksparse::test {
namespace {

constexpr uint8_t kBlank = 0xFF;

using sparse_matmul::internal::PageSize;

uint8_t* MapBetweenGuards(size_t bytes) {
  auto* const pages = static_cast<uint8_t*>(
      sparse_matmul::internal::MapFreshPages(bytes + 2 * PageSize()));
  if (pages != nullptr && Forbid(pages, PageSize()) &&
      Forbid(pages + PageSize() + bytes, PageSize())) {
    return pages + PageSize();
  }
  std::perror("Cannot map a guarded array");
  std::abort();
}

}  // namespace

GuardedArray::GuardedArray(Format format, size_t size, Placement placement)
    : format_(format),
      usable_bytes_((size * format.bytes() / PageSize() + 1) * PageSize()),
      usable_(MapBetweenGuards(usable_bytes_)),
      data_(usable_) {
  std::memset(usable_, kBlank, usable_bytes_);
  if (placement == Placement::kBeforeGuard) {
    data_ += usable_bytes_ - size * format.bytes();
  } else if (placement == Placement::kMisaligned) {
    data_ += format.bytes();
  }
}

GuardedArray::GuardedArray(Format format, const std::vector<double>& values,
                           Placement placement)
    : GuardedArray(format, values.size(), placement) {
  for (size_t i = 0; i < values.size(); ++i) Set(i, values[i]);
}

GuardedArray::~GuardedArray() {
  sparse_matmul::internal::UnmapPages(usable_ - PageSize(),
                                      usable_bytes_ + 2 * PageSize());
}

// Get and Set take the low bytes of a pattern to come first.
static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__);

double GuardedArray::Get(size_t index) const {
  uint32_t pattern = 0;
  std::memcpy(&pattern, data_ + index * format_.bytes(), format_.bytes());
  return Decode(format_, pattern);
}

void GuardedArray::Set(size_t index, double value) {
  const uint32_t pattern = Encode(format_, value);
  std::memcpy(data_ + index * format_.bytes(), &pattern, format_.bytes());
}

void GuardedArray::Erase(size_t index) {
  std::memset(data_ + index * format_.bytes(), kBlank, format_.bytes());
}

bool GuardedArray::IsBlank() const {
  return std::all_of(usable_, usable_ + usable_bytes_,
                     [](uint8_t byte) { return byte == kBlank; });
}

}  // namespace csrblocksparse::test
