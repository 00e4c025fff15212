#include "tools/cli/html/mask.h"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <vector>

namespace sparse_matmul::internal {
namespace {

// A mask's palette is clear, then this many shades, then the diagonal's colour.
constexpr int kShades = 14;
constexpr int kDiagonalIndex = kShades + 1;

// None is near a shade or the diagonal's colour.
constexpr Colour kWorkerColours[] = {{0x14, 0xb8, 0xa6}, {0xa8, 0x55, 0xf7},
                                     {0xea, 0xb3, 0x08}, {0xec, 0x48, 0x99},
                                     {0x65, 0xa3, 0x0d}, {0x94, 0xa3, 0xb8},
                                     {0xb9, 0x1c, 0x1c}, {0x67, 0xe8, 0xf9}};
constexpr int kWorkerColourCount = std::size(kWorkerColours);

int IndexOf(double density) {
  if (density == 1) return kShades;
  return static_cast<int>(std::ceil((kShades - 1) * std::sqrt(density)));
}

Colour Shade(int index) {
  constexpr int kOpacityStep = 16;
  const int alpha = index == 0 ? 0 : 255 - kOpacityStep * (kShades - index);
  return {0x2f, 0x7d, 0xe1, static_cast<uint8_t>(alpha)};
}

int SideToFit(int size, int block, int pixels) {
  if (size <= pixels) return 1;
  return block * DivideRoundingUp(DivideRoundingUp(size, block), pixels);
}

// The rows or columns, of `size`, under pixel `index`. The last may have fewer.
Range Under(int index, int side, int size) {
  return {index * side, std::min((index + 1) * side, size)};
}

// The stored weights under each of a line of pixels, which covers `rows`.
std::vector<int64_t> CountStored(const BlockCsr& matrix, Range rows,
                                 int pixel_width) {
  const int height = matrix.block.height;
  const int width = matrix.block.width;
  std::vector<int64_t> counts(DivideRoundingUp(matrix.cols, pixel_width));
  for (int top = rows.begin; top < rows.end; top += height) {
    const int lines = std::min(height, rows.end - top);
    const int32_t end = matrix.row_starts[top / height + 1];
    for (int32_t b = matrix.row_starts[top / height]; b < end; ++b) {
      const Range cols = Under(matrix.block_cols[b], width, matrix.cols);
      if (matrix.block.two_four) {
        counts[cols.begin / pixel_width] += lines * std::min(cols.size(), 2);
      } else if (pixel_width == 1) {
        for (int col = cols.begin; col < cols.end; ++col) counts[col] += lines;
      } else {
        counts[cols.begin / pixel_width] += lines * cols.size();
      }
    }
  }
  return counts;
}

}  // namespace

Colour ShadeOf(double density) { return Shade(IndexOf(density)); }

Colour ColourOfWorker(int worker) {
  return kWorkerColours[worker % kWorkerColourCount];
}

BlockShape PixelToFit(const BlockCsr& matrix, int width, int height) {
  return {SideToFit(matrix.rows, matrix.block.height, height),
          SideToFit(matrix.cols, matrix.block.width, width)};
}

Picture DrawMask(const Matrix& matrix, BlockShape pixel) {
  const BlockCsr& weights = matrix.weights;
  Picture picture;
  picture.width = DivideRoundingUp(weights.cols, pixel.width);
  picture.height = DivideRoundingUp(weights.rows, pixel.height);
  for (int index = 0; index <= kShades; ++index)
    picture.palette.push_back(Shade(index));
  picture.palette.push_back(kDiagonalColour);

  for (int y = 0; y < picture.height; ++y) {
    const Range rows = Under(y, pixel.height, weights.rows);
    const std::vector<int64_t> stored = CountStored(weights, rows, pixel.width);
    for (int x = 0; x < picture.width; ++x) {
      const double area = static_cast<double>(rows.size()) *
                          Under(x, pixel.width, weights.cols).size();
      picture.pixels.push_back(IndexOf(static_cast<double>(stored[x]) / area));
    }
  }
  for (size_t row = 0; row < matrix.diagonal.size(); ++row) {
    if (matrix.diagonal[row] == 0) continue;
    picture.pixels[row / pixel.height * picture.width +
                   row % weights.cols / pixel.width] = kDiagonalIndex;
  }
  return picture;
}

Picture DrawOwners(const RowSplit& split, int rows, BlockShape pixel) {
  Picture picture;
  picture.width = 1;
  picture.height = DivideRoundingUp(rows, pixel.height);
  picture.palette.assign(std::begin(kWorkerColours), std::end(kWorkerColours));
  for (int y = 0; y < picture.height; ++y) {
    const Range under = Under(y, pixel.height, rows);
    picture.pixels.push_back(split.OwnerOf(under.begin + under.size() / 2) %
                             kWorkerColourCount);
  }
  return picture;
}

}  // namespace sparse_matmul::internal
