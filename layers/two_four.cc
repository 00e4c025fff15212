#include "layers/two_four.h"

#include <cstddef>

namespace sparse_matmul::internal {

std::optional<int> FindThirdWeight(const BlockCsr& matrix, int row) {
  std::optional<int> third;
  int before[2] = {-4, -4};
  ForEachInRow(matrix, row, [&](int col, const uint8_t* element) {
    if (third.has_value() || IsZero(matrix.type, element)) return;
    if (before[0] / 4 == col / 4) third = col;
    before[0] = before[1];
    before[1] = col;
  });
  return third;
}

Squeezed Squeeze(const BlockCsr& matrix) {
  const size_t size = SizeOf(matrix.type);
  Squeezed squeezed{std::vector<uint8_t>(matrix.values.size() / 2),
                    std::vector<uint16_t>(matrix.block_cols.size())};
  for (size_t line = 0; line < 4 * squeezed.patterns.size(); ++line) {
    const uint8_t* four = &matrix.values[4 * line * size];
    size_t a = 0;
    while (a < 2 && IsZero(matrix.type, four + a * size)) ++a;
    size_t b = a + 1;
    while (b < 3 && IsZero(matrix.type, four + b * size)) ++b;
    std::memcpy(&squeezed.values[2 * line * size], four + a * size, size);
    std::memcpy(&squeezed.values[(2 * line + 1) * size], four + b * size, size);
    squeezed.patterns[line / 4] |= (a | b << 2) << line % 4 * 4;
  }
  return squeezed;
}

std::optional<std::vector<uint8_t>> Unsqueeze(const Squeezed& squeezed,
                                              ElementType type) {
  const size_t size = SizeOf(type);
  const size_t lines = 4 * squeezed.patterns.size();
  if (squeezed.values.size() != 2 * lines * size) return std::nullopt;
  std::vector<uint8_t> values(4 * lines * size);
  for (size_t line = 0; line < lines; ++line) {
    const size_t pattern = squeezed.patterns[line / 4] >> line % 4 * 4;
    const size_t a = pattern & 3;
    const size_t b = pattern >> 2 & 3;
    if (a >= b) return std::nullopt;
    const uint8_t* two = &squeezed.values[2 * line * size];
    std::memcpy(&values[(4 * line + a) * size], two, size);
    std::memcpy(&values[(4 * line + b) * size], two + size, size);
  }
  return values;
}

}  // namespace sparse_matmul::internal
