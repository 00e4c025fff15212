#include "tools/import/json_size.h"

#include <algorithm>
#include <array>
#include <cstddef>

namespace sparse_matmul::internal {

namespace {

constexpr std::array<bool, 256> kMatters = [] {
  std::array<bool, 256> matters = {};
  for (const uint8_t c : {'\\', '"', ',', '[', ']', '{', '}'})
    matters[c] = true;
  return matters;
}();

}  // namespace

// Each item follows a comma or an opening bracket that is not in a string.
JsonSize MeasureJson(absl::Span<const uint8_t> text) {
  JsonSize size;
  int64_t depth = 0;
  bool in_string = false;
  for (size_t i = 0; i < text.size(); ++i) {
    const uint8_t c = text[i];
    if (!kMatters[c]) continue;
    if (c == '\\') ++i;
    if (c == '"') in_string = !in_string;
    if (in_string) continue;
    const bool opens = c == '[' || c == '{';
    if (opens || c == ',') ++size.items;
    if (opens) size.depth = std::max(size.depth, ++depth);
    if (c == ']' || c == '}') --depth;
  }
  return size;
}

}  // namespace sparse_matmul::internal
