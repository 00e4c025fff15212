#include "layers/packed_rows.h"

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <limits>
#include <numeric>
#include <tuple>
#include <utility>

namespace sparse_matmul::internal {
namespace {

// All of a batch's columns pass over a chunk while it is in level 1.
constexpr size_t kBatchChunkBytes = 6 << 10;

// A reversed sweep finds whole chunks in the cache, but each chunk restarts the
// prefetcher. So they are cut to suit level 1 only where it holds a good part
// of the weights, and otherwise to suit level 2.
size_t ChunkBytes(const std::vector<Lane>& lanes, ElementType type) {
  constexpr size_t kLevel1 = 32 << 10;
  size_t bytes = 0;
  for (const Lane& lane : lanes) {
    const TileLayout layout = LayoutOf(lane.format, type);
    bytes += lane.tiles.size() * layout.height * layout.width * SizeOf(type);
  }
  return bytes > kLevel1 && bytes < 4 * kLevel1 ? kLevel1 / 4 : 2 * kLevel1;
}

// Calls `visit(t, col, element)` for the stored weights of one of a lane's rows
// that lie in its tiles: in column `col` of tile number `t`.
template <typename Visitor>
void ForEachInTiles(const BlockCsr& matrix, const Lane& lane, int row,
                    Visitor visit) {
  const int width = LayoutOf(lane.format, matrix.type).width;
  size_t t = 0;
  ForEachInRow(matrix, row, [&](int col, const uint8_t* element) {
    const int tile = col / width;
    while (t < lane.tiles.size() && lane.tiles[t] < tile) ++t;
    if (t == lane.tiles.size() || lane.tiles[t] != tile) return;
    visit(t, col - ColumnsOfTile(tile, width, matrix.cols).begin, element);
  });
}

// Lists twice each int8 tile with a pair of weights past `kMaxPairSum`.
void RepeatSaturatingTiles(const BlockCsr& matrix, Lane& lane) {
  std::vector<bool> saturates(lane.tiles.size());
  const Range rows = RowsOfLane(lane);
  for (int row = rows.begin; row < rows.end; ++row) {
    std::pair<size_t, int> pair;
    int sum = 0;
    ForEachInTiles(matrix, lane, row,
                   [&](size_t t, int col, const uint8_t* element) {
                     if (pair != std::pair(t, col / 2)) sum = 0;
                     pair = {t, col / 2};
                     sum += static_cast<int8_t>(*element);
                     if (std::abs(sum) > kMaxPairSum) saturates[t] = true;
                   });
  }
  std::vector<int> tiles;
  for (size_t t = 0; t < lane.tiles.size(); ++t) {
    tiles.insert(tiles.end(), saturates[t] ? 2 : 1, lane.tiles[t]);
  }
  lane.tiles = std::move(tiles);
}

// Copies a lane's weights into the zeroed strip, as lane number `position`. Of
// a tile that is listed twice, the second copy takes the odd columns.
void FillLane(const BlockCsr& matrix, const Lane& lane, int position,
              int group_cols, uint8_t* strip) {
  const TileLayout layout = LayoutOf(lane.format, matrix.type);
  const size_t size = SizeOf(matrix.type);
  const std::vector<int>& tiles = lane.tiles;
  for (int r = 0; r < layout.height; ++r) {
    ForEachInTiles(
        matrix, lane, lane.first_row + r,
        [&](size_t t, int col, const uint8_t* from) {
          if (t + 1 < tiles.size() && tiles[t + 1] == tiles[t]) t += col % 2;
          const int step_col =
              static_cast<int>(t % layout.depth) * layout.width + col;
          const size_t slot =
              t / layout.depth * layout.step_weights() +
              WeightSlot(layout, matrix.type, position * layout.height + r,
                         step_col, group_cols);
          std::memcpy(strip + slot * size, from, size);
        });
  }
}

}  // namespace

PackedRows::PackedRows(const BlockCsr& matrix, Range rows,
                       std::vector<Lane> lanes, const KernelTable& kernels,
                       PackFor use)
    : rows_(rows) {
  std::vector<int> places(rows.size());
  std::iota(places.begin(), places.end(), 0);
  if (use == PackFor::kBatches)
    lanes = CutPanelsForBatches(std::move(lanes), matrix.type);
  Pack(matrix, std::move(lanes), places, kernels, use);
}

PackedRows::PackedRows(const BlockCsr& matrix, const PackedRows& rest,
                       std::vector<Lane> lanes, const KernelTable& kernels)
    : rows_(rest.rows_) {
  // Of a repeated lane's slots, the last is stored last and so is what counts.
  std::vector<int> places(rows_.size());
  int slot = 0;
  for (const int row : rest.slot_rows_) places[row - rows_.begin] = slot++;
  Pack(matrix, std::move(lanes), places, kernels, PackFor::kOneColumn);
}

void PackedRows::MultiplyInBatches(const Chunk& chunk, const Strips& strips,
                                   const ProductOperands& operands,
                                   int columns) {
  // Even batches: six columns are faster as 3 + 3 than as 5 + 1.
  int first = 0;
  for (int left = DivideRoundingUp(columns, chunk.max_batch); left > 0;
       --left) {
    const int batch = (columns - first) / left;
    chunk.by_batch[batch - 1](strips, operands, first);
    first += batch;
  }
}

void PackedRows::Pack(const BlockCsr& matrix, std::vector<Lane> lanes,
                      const std::vector<int>& places,
                      const KernelTable& kernels, PackFor use) {
  if (lanes.empty()) return;
  const ProductTable& table = kernels.products[static_cast<int>(matrix.type)];
  large_ = std::max(*std::max_element(places.begin(), places.end()),
                    matrix.cols) > std::numeric_limits<uint16_t>::max();
  for (Lane& lane : lanes) {
    const ProductKernels& choice = table[static_cast<int>(lane.format)];
    large_ = large_ || choice.max_batch == 0;
    if (choice.pairs_saturate) RepeatSaturatingTiles(matrix, lane);
  }
  // Longest first, so that a strip's lanes need little padding and a loop
  // mostly runs as long as the one before it, which the CPU predicts.
  std::sort(lanes.begin(), lanes.end(), [](const Lane& a, const Lane& b) {
    return std::make_tuple(a.format, b.tiles.size(), a.first_row) <
           std::make_tuple(b.format, a.tiles.size(), b.first_row);
  });
  const size_t chunk_bytes = use == PackFor::kBatches
                                 ? kBatchChunkBytes
                                 : ChunkBytes(lanes, matrix.type);
  for (size_t next = 0; next < lanes.size();) {
    const size_t first = next;
    const TileFormat format = lanes[first].format;
    const size_t limit =
        std::min(first + LayoutOf(format, matrix.type).lanes, lanes.size());
    while (next < limit && lanes[next].format == format) ++next;

    const ProductKernels& choice = table[static_cast<int>(format)];
    const ProductKernel* by_batch =
        large_ ? &choice.large : choice.by_batch.data();
    if (chunks_.empty() || chunks_.back().by_batch != by_batch ||
        weights_.size() - chunks_.back().weight_offset >= chunk_bytes) {
      chunks_.push_back({by_batch, large_ ? 1 : choice.max_batch, 0,
                         static_cast<int>(slot_rows_.size()), weights_.size(),
                         indices_.size()});
    }
    ++chunks_.back().strips;
    const size_t offset = weights_.size();
    AppendStrip(matrix, absl::MakeConstSpan(&lanes[first], next - first),
                places, choice.group_cols);
    if (matrix.type == ElementType::kInt8 && kernels.int8_offset != 0) {
      AppendCorrections(format, offset, kernels.int8_offset);
    }
  }
  for (int i = 0; i < kSpareIndices; ++i) AppendIndex(0);
  weights_.shrink_to_fit();
  // A pass points at its first row even in a strip with no steps.
  weights_.reserve(kTallestTile * sizeof(float));
  indices_.shrink_to_fit();
}

void PackedRows::AppendStrip(const BlockCsr& matrix,
                             absl::Span<const Lane> lanes,
                             const std::vector<int>& places, int group_cols) {
  const Lane& longest = lanes.front();
  const TileLayout layout = LayoutOf(longest.format, matrix.type);
  const auto lane_at = [&](size_t position) -> const Lane& {
    return lanes[std::min(position, lanes.size() - 1)];
  };
  const auto steps_of = [&](const Lane& lane) {
    return (lane.tiles.size() + layout.depth - 1) / layout.depth;
  };
  const size_t steps = steps_of(longest);

  const size_t offset = weights_.size();
  weights_.resize(offset + steps * layout.step_weights() * SizeOf(matrix.type));
  for (int position = 0; position < layout.lanes; ++position) {
    FillLane(matrix, lane_at(position), position, group_cols,
             weights_.data() + offset);
    AppendIndex(steps_of(lane_at(position)));
  }
  for (int position = 0; position < layout.lanes; ++position) {
    const int top = lane_at(position).first_row;
    AppendIndex(places[top - rows_.begin]);
    for (int r = 0; r < layout.height; ++r) slot_rows_.push_back(top + r);
  }
  for (size_t step = 0; step < steps; ++step) {
    for (int i = 0; i < layout.step_indices(); ++i) {
      // Padding reads inputs that the strip reads anyway. Others might still be
      // being written.
      const Lane& lane = lane_at(i / layout.depth);
      const auto& tiles = lane.tiles.empty() ? longest.tiles : lane.tiles;
      const size_t t =
          std::min(step * layout.depth + i % layout.depth, tiles.size() - 1);
      AppendIndex(ColumnsOfTile(tiles[t], layout.width, matrix.cols).begin);
    }
  }
}

void PackedRows::AppendCorrections(TileFormat format, size_t offset,
                                   int input_offset) {
  const TileLayout layout = LayoutOf(format, ElementType::kInt8);
  // A step is one group of columns, and so is row-major.
  for (int row = 0; row < layout.step_rows(); ++row) {
    int64_t sum = 0;
    for (size_t at = offset + WeightSlot(layout, ElementType::kInt8, row, 0);
         at < weights_.size(); at += layout.step_weights()) {
      for (int col = 0; col < layout.step_cols(); ++col) {
        sum += static_cast<int8_t>(weights_[at + col]);
      }
    }
    // This may wrap, as the kernel's sum then does.
    corrections_.push_back(static_cast<int32_t>(-sum * input_offset));
  }
}

void PackedRows::AppendIndex(size_t index) {
  for (int shift = 0; shift < (large_ ? 32 : 16); shift += 8) {
    indices_.push_back(static_cast<uint8_t>(index >> shift));
  }
}

}  // namespace sparse_matmul::internal
