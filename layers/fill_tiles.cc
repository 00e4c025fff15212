#include "layers/fill_tiles.h"

#include <algorithm>
#include <cstddef>
#include <cstdlib>
#include <cstring>
#include <utility>
#include <vector>

#include "layers/two_four.h"
#include "layers/windows.h"

namespace sparse_matmul::internal {
namespace {

// Calls `visit(t, col, element)` for the stored weights of one of a lane's rows
// that lie in its tiles: in column `col` of tile number `t`, or of a repeat.
template <typename Visitor>
void ForEachInTiles(const BlockCsr& matrix, const Lane& lane, int row,
                    Visitor visit) {
  const int width = LayoutOf(lane.format, matrix.type).width;
  size_t t = 0;
  int tile = -1;
  bool held = false;  // Whether the lane has that tile.
  int first_col = 0;
  ForEachInRow(matrix, row, [&](int col, const uint8_t* element) {
    if (col >= (tile + 1) * width) {
      tile = col / width;
      while (t < lane.tiles.size() && lane.tiles[t] < tile) ++t;
      held = t < lane.tiles.size() && lane.tiles[t] == tile;
      first_col = ColumnsOfTile(matrix, lane.format, tile).begin;
    }
    if (held) visit(t, col - first_col, element);
  });
}

// Where a 2:4 tile stores a weight.
struct Kept {
  size_t t;
  int repeat;
  int kept_col;
  int pick;
};

// Calls `visit(kept, element)` for the non-zero weights of one such row.
template <typename Visitor>
void ForEachKept(const BlockCsr& matrix, const Lane& lane, int row,
                 Visitor visit) {
  std::pair<size_t, int> group;
  int place = 0;  // Within the group, through all its repeats.
  const uint8_t* last = nullptr;
  ForEachInTiles(
      matrix, lane, row, [&](size_t t, int col, const uint8_t* element) {
        if (IsZero(matrix.type, element)) return;
        if (group != std::pair(t, col / 4)) place = 0;
        group = {t, col / 4};
        if (place % 2 != 0 && PairSaturates(matrix.type, last, element))
          ++place;
        visit(Kept{t, place / 2, col / 4 * 2 + place % 2, col % 4}, element);
        last = element;
        ++place;
      });
}

void FillTwoFour(const BlockCsr& matrix, const Lane& lane, int group_cols,
                 uint8_t* strip) {
  const TileLayout layout = LayoutOf(lane.format, matrix.type);
  const size_t size = SizeOf(matrix.type);
  const size_t step_bytes = StepBytes(lane.format, matrix.type);
  for (int r = 0; r < layout.height; ++r) {
    ForEachKept(
        matrix, lane, lane.first_row + r, [&](Kept kept, const uint8_t* from) {
          uint8_t* const step = strip + (kept.t + kept.repeat) * step_bytes;
          const int bit = PickBit(matrix.type, r, kept.kept_col);
          step[bit / 8] |= kept.pick << bit % 8;
          const size_t slot =
              WeightSlot(layout, matrix.type, r, kept.kept_col, group_cols);
          std::memcpy(step + kPickBytes + slot * size, from, size);
        });
  }
}

// Raises `repeats` for each int8 tile that has a saturating pair in `row`.
void FindSaturation(const BlockCsr& matrix, const Lane& lane, int row,
                    std::vector<int>& repeats) {
  std::pair<size_t, int> pair;
  const uint8_t* last = nullptr;
  ForEachInTiles(matrix, lane, row,
                 [&](size_t t, int col, const uint8_t* element) {
                   if (last != nullptr && pair == std::pair(t, col / 2) &&
                       PairSaturates(matrix.type, last, element))
                     repeats[t] = 1;
                   pair = {t, col / 2};
                   last = element;
                 });
}

int64_t SumOfWholeRow(const BlockCsr& matrix, int row) {
  int64_t sum = 0;
  ForEachInRow(matrix, row, [&](int /*col*/, const uint8_t* element) {
    sum += static_cast<int8_t>(*element);
  });
  return sum;
}

}  // namespace

void RepeatOverfullTiles(const BlockCsr& matrix, const ProductKernels& kernels,
                         Lane& lane) {
  const bool two_four = lane.format == TileFormat::k2of4;
  if (!two_four && !kernels.pairs_saturate) return;
  std::vector<int> repeats(lane.tiles.size());
  const Range rows = RowsOfLane(lane);
  for (int row = rows.begin; row < rows.end; ++row) {
    if (two_four) {
      ForEachKept(matrix, lane, row, [&](Kept kept, const uint8_t* /*from*/) {
        repeats[kept.t] = std::max(repeats[kept.t], kept.repeat);
      });
    } else {
      FindSaturation(matrix, lane, row, repeats);
    }
  }
  std::vector<int> tiles;
  for (size_t t = 0; t < lane.tiles.size(); ++t) {
    for (int i = 0; i <= repeats[t]; ++i) tiles.push_back(lane.tiles[t]);
  }
  lane.tiles = std::move(tiles);
}

void FillLane(const BlockCsr& matrix, const ProductKernels& kernels,
              const Lane& lane, int position, uint8_t* strip) {
  if (IsWindow(lane.format))
    return FillWindows(matrix, lane.format, lane.first_row, strip);
  if (lane.format == TileFormat::k2of4)
    return FillTwoFour(matrix, lane, kernels.group_cols, strip);
  const TileLayout layout = LayoutOf(lane.format, matrix.type);
  const size_t size = SizeOf(matrix.type);
  const std::vector<int>& tiles = lane.tiles;
  for (int r = 0; r < layout.height; ++r) {
    ForEachInTiles(
        matrix, lane, lane.first_row + r,
        [&](size_t t, int col, const uint8_t* from) {
          // A repeat takes the odd columns.
          if (t + 1 < tiles.size() && tiles[t + 1] == tiles[t]) t += col % 2;
          const int step_col =
              static_cast<int>(t % layout.depth) * layout.width + col;
          const size_t slot =
              t / layout.depth * layout.step_weights() +
              WeightSlot(layout, matrix.type, position * layout.height + r,
                         step_col, kernels.group_cols);
          std::memcpy(strip + slot * size, from, size);
        });
  }
}

int64_t SumOfRow(const BlockCsr& matrix, const Lane& lane, int row) {
  if (IsWindow(lane.format)) return SumOfWholeRow(matrix, row);
  int64_t sum = 0;
  ForEachInTiles(matrix, lane, row,
                 [&](size_t /*t*/, int /*col*/, const uint8_t* element) {
                   sum += static_cast<int8_t>(*element);
                 });
  return sum;
}

int32_t OffsetCorrection(const BlockCsr& matrix, int row,
                         const KernelTable& kernels) {
  // This may wrap, as the kernel's sum then does.
  return static_cast<int32_t>(-SumOfWholeRow(matrix, row) *
                              kernels.int8_offset);
}

}  // namespace sparse_matmul::internal
