#include "tests/support/generators.h"

#include <algorithm>
#include <utility>

namespace csrblocksparse::test {
namespace {

// As Opus and LPCNet keep their recurrent weights.
Mask WithDiagonal(Mask mask) {
  for (size_t row = 0; row < static_cast<size_t>(mask.rows); ++row) {
    mask.kept[row * mask.cols + row % mask.cols] = 1;
  }
  return mask;
}

// Many empty rows, and a few full ones.
Mask SkewedMask(int rows, int cols, Random& random) {
  constexpr double kDensities[] = {0, 0, 0, 0.02, 0.1, 1};
  const int height = random.OneOf(kBlocks).height;
  double density = 0;
  return MaskWhere(rows, cols, [&](int row, int col) {
    if (col == 0 && row % height == 0) density = random.OneOf(kDensities);
    return random.Chance(density);
  });
}

Mask TwoFourMask(int rows, int cols, Random& random) {
  constexpr int kPairs[] = {0b0011, 0b0101, 0b0110, 0b1001, 0b1010, 0b1100};
  int pair = 0;
  return MaskWhere(rows, cols, [&](int /*row*/, int col) {
    if (col % 4 == 0) pair = random.OneOf(kPairs);
    return (pair >> (col % 4)) % 2 == 1;
  });
}

}  // namespace

Mask MaskWhere(int rows, int cols,
               const std::function<bool(int row, int col)>& keep) {
  Mask mask = {rows, cols, {}};
  mask.kept.reserve(static_cast<size_t>(rows) * cols);
  for (int row = 0; row < rows; ++row) {
    for (int col = 0; col < cols; ++col) {
      mask.kept.push_back(keep(row, col) ? 1 : 0);
    }
  }
  return mask;
}

Mask FullMask(int rows, int cols) {
  return {rows, cols, std::vector<int>(static_cast<size_t>(rows) * cols, 1)};
}

Mask BlockMask(int rows, int cols, Block block, double density,
               Random& random) {
  std::vector<bool> kept(cols / block.width + 1);
  return MaskWhere(rows, cols, [&](int row, int col) -> bool {
    if (row % block.height == 0 && col % block.width == 0) {
      kept[col / block.width] = random.Chance(density);
    }
    return kept[col / block.width];
  });
}

Mask BlockDiagonalMask(int rows, int cols, int size) {
  const int squares = (cols + size - 1) / size;
  return MaskWhere(rows, cols, [&](int row, int col) {
    return row / size % squares == col / size;
  });
}

Mask AnyMask(int rows, int cols, Random& random) {
  constexpr double kDensities[] = {0.02, 0.05, 0.2, 0.5, 0.9};
  constexpr int kSquares[] = {8, 16, 24, 32, 64};
  const Block block = random.OneOf(kBlocks);
  const double density = random.OneOf(kDensities);
  switch (random.Between(0, 9)) {
    case 0:
      return FullMask(rows, cols);
    case 1:
      return BlockDiagonalMask(rows, cols, random.OneOf(kSquares));
    case 2:
      return WithDiagonal(BlockMask(rows, cols, block, density, random));
    case 3:
      return SkewedMask(rows, cols, random);
    case 4:
      return TwoFourMask(rows, cols, random);
    default:
      return BlockMask(rows, cols, block, density, random);
  }
}

std::vector<double> RandomValues(size_t count, Format format, Random& random,
                                 double limit) {
  std::vector<double> values(count);
  for (double& value : values) {
    value = Round(format, limit * (2 * random.Fraction() - 1));
  }
  return values;
}

DenseLayer RandomLayer(Mask mask, const LayerFormats& formats, Random& random) {
  DenseLayer layer;
  layer.weights = RandomValues(mask.kept.size(), formats.weight, random);
  layer.bias = RandomValues(mask.rows, formats.sum, random);
  layer.mask = std::move(mask);
  return layer;
}

std::vector<int> RandomSplitPoints(int workers, int end, Random& random) {
  std::vector<int> points = {0, end};
  for (int i = 1; i < workers; ++i) points.push_back(random.Between(0, end));
  std::sort(points.begin(), points.end());
  return points;
}

}  // namespace csrblocksparse::test
