#include "layers/tiling.h"

#include <algorithm>
#include <cstdint>
#include <iterator>
#include <limits>
#include <utility>

#include "layers/two_four.h"
#include "layers/windows.h"

namespace sparse_matmul::internal {
namespace {

// What tiling needs to know of some adjacent rows.
struct Pattern {
  std::vector<int> columns;  // Those in which any row is non-zero.
  size_t weights = 0;        // That are non-zero.
  bool two_four = true;      // Whether 2:4 tiles would hold them unrepeated.
};

Pattern PatternOf(const BlockCsr& matrix, int row) {
  Pattern pattern;
  std::vector<int>& columns = pattern.columns;
  const uint8_t* last = nullptr;
  ForEachInRow(matrix, row, [&](int col, const uint8_t* element) {
    if (IsZero(matrix.type, element)) return;
    const auto in_group = [&](size_t back) {
      return columns.size() >= back &&
             columns[columns.size() - back] / 4 == col / 4;
    };
    if (pattern.two_four && in_group(1))
      pattern.two_four =
          !in_group(2) && !PairSaturates(matrix.type, last, element);
    columns.push_back(col);
    last = element;
  });
  pattern.weights = columns.size();
  return pattern;
}

std::vector<int> TilesOver(const std::vector<int>& columns, int width) {
  std::vector<int> tiles;
  int covered = 0;
  for (const int col : columns) {
    if (col < covered) continue;
    tiles.push_back(col / width);
    covered = (tiles.back() + 1) * width;
  }
  return tiles;
}

double CostOfTiles(TileFormat format, ElementType type, size_t tiles) {
  const TileLayout layout = LayoutOf(format, type);
  // By TileFormat, as measured with AVX2 on weights in the level 2 cache, where
  // a panel takes a cycle for each vector. Small tiles also load an index and
  // their inputs. They are rounded up, so that a close call stays dense. In
  // float32, one column of 16x4 waits for its additions. Wide windows are
  // scaled from their time beside a panel's with AVX-512.
  constexpr double kFixed16[kTileFormats] = {16,  8.1,  4.3, 1.9,  2.6, 1.4,
                                             1.5, 1.15, 0.8, 14.5, 2.1, 3.7};
  constexpr double kFloat32[kTileFormats] = {32,  16.1, 16,   2.2,  4.3, 2.2,
                                             2.4, 1.15, 0.85, 18.5, 2.1, 3.6};
  constexpr double kHalf[kTileFormats] = {32,  16.2, 8.6, 2.6, 4.9, 2.8,
                                          3.0, 1.3,  1.1, 28,  2.3, 2.7};
  constexpr double kInt8[kTileFormats] = {8,   4.3, 2.8, 0,   1.35, 1.35,
                                          1.2, 0.8, 0,   7.3, 2.2,  4.3};
  constexpr double kInt8x16[kTileFormats] = {12,  6.2,  3.5, 1.9,  2.4, 1.4,
                                             1.5, 1.15, 0.8, 14.5, 2.1, 3.7};
  const double* table = type == ElementType::kFixed16   ? kFixed16
                        : type == ElementType::kInt8    ? kInt8
                        : type == ElementType::kInt8x16 ? kInt8x16
                        : type == ElementType::kFloat32 ? kFloat32
                                                        : kHalf;
  const double per_tile = table[static_cast<int>(format)];
  // A lane pays for a store, its share of a loop, and reducing its sums.
  const double sum_vectors =
      static_cast<double>(layout.height * layout.row_words) / kWordsInVector;
  const double per_lane = 1 + 8.0 / layout.lanes + 2 * sum_vectors;
  // A step of windows is long enough for its padding to count.
  if (IsWindow(format))
    tiles = (tiles + layout.depth - 1) / layout.depth * layout.depth;
  return per_lane + per_tile * static_cast<double>(tiles);
}

// Their cost beside a panel's, over that with one column.
constexpr double kFloatWindowsInBatches = 1.6;

// Likewise for tiles that fill a wide register from one broadcast of inputs,
// beside those that load more.
constexpr double kWidePanelsInBatches = 0.7;

// Chooses between one tall lane and the best tilings of its two halves, from
// single rows upwards.
class Tiler {
 public:
  struct Group : Pattern {
    double cost = 0;
  };

  Tiler(const BlockCsr& matrix, Range rows, bool two_four, TilingHints hints,
        std::vector<Lane>& lanes)
      : matrix_(matrix),
        rows_(rows),
        two_four_(two_four),
        hints_(hints),
        lanes_(lanes) {}

  // Appends the lanes of rows [top, top + height). Recurses six levels.
  Group Tile(int top, int height) {  // NOLINT(misc-no-recursion)
    if (top >= rows_.end || top + height <= rows_.begin) return {};
    const size_t first_lane = lanes_.size();
    Group group;
    if (height == 1) {
      group = {PatternOf(matrix_, top),
               std::numeric_limits<double>::infinity()};
    } else {
      const Group upper = Tile(top, height / 2);
      const Group lower = Tile(top + height / 2, height / 2);
      group.cost = upper.cost + lower.cost;
      group.weights = upper.weights + lower.weights;
      group.two_four = upper.two_four && lower.two_four;
      std::set_union(upper.columns.begin(), upper.columns.end(),
                     lower.columns.begin(), lower.columns.end(),
                     std::back_inserter(group.columns));
    }
    if (!rows_.contains({top, top + height})) return group;
    for (int f = 0; f < kTileFormats; ++f) {
      const auto format = static_cast<TileFormat>(f);
      const TileLayout layout = LayoutOf(format, matrix_.type);
      if (layout.height != height || !HasFormat(matrix_.type, format)) continue;
      if (layout.width > std::max(matrix_.cols, 1)) continue;
      if (format == TileFormat::k2of4 && !(two_four_ && group.two_four))
        continue;
      const bool windows = IsWindow(format);
      if (windows && !WindowsMayPay(format, top, group)) continue;
      Lane lane{format, top,
                windows ? WindowsOver(matrix_, format, top)
                        : TilesOver(group.columns, layout.width)};
      const double cost = Cost(lane, matrix_.type) * Factor(format);
      if (cost >= group.cost) continue;
      // Single weights gain no more from a batch, so only taller lanes see
      // this.
      const bool dearer = format == TileFormat::kWindow && hints_.for_batches &&
                          !IsInteger(matrix_.type);
      group.cost = dearer ? kFloatWindowsInBatches * cost : cost;
      lanes_.resize(first_lane);
      lanes_.push_back(std::move(lane));
    }
    return group;
  }

 private:
  // What the hints make of a lane's cost.
  double Factor(TileFormat format) const {
    const TileLayout layout = LayoutOf(format, matrix_.type);
    const bool one_broadcast = layout.width == 4 && layout.lanes == 1;
    const bool cheaper =
        hints_.for_batches && hints_.wide_panels && one_broadcast;
    return (layout.height >= kPanelRows ? hints_.panel_cost : 1) *
           (cheaper ? kWidePanelsInBatches : 1);
  }

  // Laying windows is slow, so this tries only the widest that fit, and first
  // supposes that all would be full.
  bool WindowsMayPay(TileFormat format, int top, const Group& group) const {
    const TileLayout wide = LayoutOf(TileFormat::kWideWindow, matrix_.type);
    const int wide_top = top - top % wide.height;
    const bool wide_fits = hints_.wide_windows && wide.width <= matrix_.cols &&
                           rows_.contains({wide_top, wide_top + wide.height});
    const size_t fewest = group.weights /
                          LayoutOf(format, matrix_.type).height /
                          InputsInWord(matrix_.type);
    return hints_.windows && wide_fits == (format == TileFormat::kWideWindow) &&
           CostOfTiles(format, matrix_.type, fewest) < group.cost;
  }

  const BlockCsr& matrix_;
  const Range rows_;
  const bool two_four_;
  const TilingHints hints_;
  std::vector<Lane>& lanes_;
};

// A strip costs the same however few of its lanes are real. If the lanes of
// `format` leave one partly filled, its rows may be faster one at a time.
void ReplaceLeftovers(const BlockCsr& matrix, TileFormat format,
                      std::vector<Lane>& lanes) {
  constexpr TileFormat kSingle = TileFormat::k1x16;
  const int single_width = LayoutOf(kSingle, matrix.type).width;
  const TileLayout layout = LayoutOf(format, matrix.type);
  if (layout.lanes == 1 || matrix.cols < single_width) return;
  const auto first = std::stable_partition(
      lanes.begin(), lanes.end(),
      [&](const Lane& lane) { return lane.format != format; });
  const auto leftovers = lanes.end() - (lanes.end() - first) % layout.lanes;
  if (leftovers == lanes.end()) return;
  std::stable_sort(first, lanes.end(), [](const Lane& a, const Lane& b) {
    return a.tiles.size() > b.tiles.size();
  });

  std::vector<Lane> singles;
  double cost = 0;
  for (auto lane = leftovers; lane != lanes.end(); ++lane) {
    for (int row = lane->first_row; row < lane->first_row + layout.height;
         ++row) {
      singles.push_back(
          {kSingle, row,
           TilesOver(PatternOf(matrix, row).columns, single_width)});
      cost += Cost(singles.back(), matrix.type);
    }
  }
  if (cost >= layout.lanes * Cost(*leftovers, matrix.type)) return;
  lanes.erase(leftovers, lanes.end());
  std::move(singles.begin(), singles.end(), std::back_inserter(lanes));
}

}  // namespace

Range ColumnsOfTile(const BlockCsr& matrix, TileFormat format, int tile) {
  const int width = LayoutOf(format, matrix.type).width;
  const int first = IsWindow(format) ? tile : tile * width;
  const int end = std::min(first + width, matrix.cols);
  return {end - width, end};
}

Range ColumnsOfLanes(const BlockCsr& matrix, const std::vector<Lane>& lanes) {
  Range columns;
  for (const Lane& lane : lanes) {
    if (lane.tiles.empty()) continue;
    for (const int tile : {lane.tiles.front(), lane.tiles.back()})
      columns = Hull(columns, ColumnsOfTile(matrix, lane.format, tile));
  }
  return columns;
}

TilingHints TilingHintsFor(const KernelTable& kernels, ElementType type) {
  const double panel_cost = kernels.panel_costs[static_cast<int>(type)];
  // Windows of int8x16 are packed as fixed16.
  if (type == ElementType::kInt8x16) type = ElementType::kFixed16;
  const auto has = [&](TileFormat format) {
    return kernels.products[static_cast<int>(type)][static_cast<int>(format)]
               .large != nullptr;
  };
  return {kernels.least_two_four_bytes, has(TileFormat::kWindow),
          /*for_batches=*/false,        panel_cost,
          has(TileFormat::kWideWindow), kernels.wide_panels};
}

Range RowsOfLane(const Lane& lane) {
  // No height depends on the type.
  return {lane.first_row,
          lane.first_row + LayoutOf(lane.format, ElementType::kFloat32).height};
}

std::vector<Lane> TileRows(const BlockCsr& matrix, Range rows,
                           TilingHints hints, int tallest) {
  std::vector<Lane> lanes;
  const size_t dense_bytes = SizeOf(matrix.type) * rows.size() * matrix.cols;
  Tiler tiler(matrix, rows, dense_bytes >= hints.least_two_four_bytes, hints,
              lanes);
  // Aligned to the matrix, where its dense regions most likely start.
  for (int top = rows.begin - rows.begin % tallest; top < rows.end;
       top += tallest) {
    tiler.Tile(top, tallest);
  }
  for (int f = 0; f < kTileFormats; ++f) {
    ReplaceLeftovers(matrix, static_cast<TileFormat>(f), lanes);
  }
  return lanes;
}

std::vector<Lane> TakeTilesWithin(const BlockCsr& matrix, Range columns,
                                  double cycles, std::vector<Lane>& lanes) {
  struct Run {
    Lane* lane;
    std::vector<int>::iterator begin;
    std::vector<int>::iterator end;
  };
  std::vector<Run> runs;
  for (Lane& lane : lanes) {
    if (IsWindow(lane.format)) continue;
    const auto within = [&](int tile) {
      return columns.contains(ColumnsOfTile(matrix, lane.format, tile));
    };
    const auto begin =
        std::find_if(lane.tiles.begin(), lane.tiles.end(), within);
    const auto end = std::find_if_not(begin, lane.tiles.end(), within);
    if (begin != end) runs.push_back({&lane, begin, end});
  }
  std::stable_sort(runs.begin(), runs.end(), [](const Run& a, const Run& b) {
    return a.end - a.begin > b.end - b.begin;
  });
  std::vector<Lane> taken;
  for (const auto& [lane, begin, end] : runs) {
    const int in_strip = LayoutOf(lane->format, matrix.type).lanes;
    if (cycles <= 0 && taken.size() % in_strip == 0) break;
    taken.push_back({lane->format, lane->first_row, {begin, end}});
    lane->tiles.erase(begin, end);
    cycles -= Cost(taken.back(), matrix.type);
  }
  return taken;
}

std::vector<Lane> TakeHalf(ElementType type, std::vector<Lane>& lanes) {
  double left = 0;
  for (const Lane& lane : lanes) left += Cost(lane, type) / 2;
  auto kept = lanes.begin();
  for (; kept != lanes.end(); ++kept) {
    const int in_strip = LayoutOf(kept->format, type).lanes;
    if (left <= 0 && (kept - lanes.begin()) % in_strip == 0) break;
    left -= Cost(*kept, type);
  }
  std::vector<Lane> taken(std::make_move_iterator(kept),
                          std::make_move_iterator(lanes.end()));
  lanes.erase(kept, lanes.end());
  return taken;
}

std::vector<Lane> CutPanels(std::vector<Lane> lanes, TileFormat tallest) {
  const int height = LayoutOf(tallest, ElementType::kFloat32).height;
  std::vector<Lane> cut;
  for (Lane& lane : lanes) {
    const Range rows = RowsOfLane(lane);
    if (rows.size() <= height || lane.format == TileFormat::k2of4) {
      cut.push_back(std::move(lane));
      continue;
    }
    for (int top = rows.begin; top < rows.end; top += height)
      cut.push_back({tallest, top, lane.tiles});
  }
  return cut;
}

double Cost(const Lane& lane, ElementType type) {
  return CostOfTiles(lane.format, type, lane.tiles.size());
}

}  // namespace sparse_matmul::internal
