#include "layers/packed_rows.h"

#include <algorithm>
#include <cstring>
#include <limits>
#include <tuple>

namespace sparse_matmul::internal {
namespace {

// Short enough that a reversed sweep finds whole chunks in the level 1 cache,
// and long enough to pay for a call and for restarting the prefetcher.
constexpr size_t kChunkBytes = 64 << 10;

// Copies a lane's weights into the zeroed strip, as lane number `position`.
void FillLane(const BlockCsr& matrix, const Lane& lane, int position,
              uint8_t* strip) {
  const TileLayout layout = LayoutOf(lane.format, matrix.type);
  const size_t size = SizeOf(matrix.type);
  for (int r = 0; r < layout.height; ++r) {
    size_t t = 0;
    ForEachInRow(matrix, lane.first_row + r, [&](int col, const uint8_t* from) {
      const int tile = col / layout.width;
      while (t < lane.tiles.size() && lane.tiles[t] < tile) ++t;
      if (t == lane.tiles.size() || lane.tiles[t] != tile) return;
      const int step_col = static_cast<int>(t % layout.depth) * layout.width +
                           col -
                           ColumnsOfTile(tile, layout.width, matrix.cols).begin;
      const size_t slot = t / layout.depth * layout.step_weights() +
                          WeightSlot(layout, matrix.type,
                                     position * layout.height + r, step_col);
      std::memcpy(strip + slot * size, from, size);
    });
  }
}

}  // namespace

PackedRows::PackedRows(const BlockCsr& matrix, Range rows,
                       std::vector<Lane> lanes, const KernelTable& kernels)
    : first_row_(rows.begin),
      large_(std::max(rows.size(), matrix.cols) >
             std::numeric_limits<uint16_t>::max()),
      max_batch_(large_ ? 1 : kernels.max_batch) {
  // Longest first, so that a strip's lanes need little padding and a loop
  // mostly runs as long as the one before it, which the CPU predicts.
  std::sort(lanes.begin(), lanes.end(), [](const Lane& a, const Lane& b) {
    return std::make_tuple(a.format, b.tiles.size(), a.first_row) <
           std::make_tuple(b.format, a.tiles.size(), b.first_row);
  });
  const ProductTable& table = kernels.products[static_cast<int>(matrix.type)];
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
        weights_.size() - chunks_.back().weight_offset >= kChunkBytes) {
      chunks_.push_back({by_batch, 0, weights_.size(), indices_.size()});
    }
    ++chunks_.back().strips;
    AppendStrip(matrix, absl::MakeConstSpan(&lanes[first], next - first));
  }
  weights_.shrink_to_fit();
  indices_.shrink_to_fit();
}

void PackedRows::AppendStrip(const BlockCsr& matrix,
                             absl::Span<const Lane> lanes) {
  const Lane& longest = lanes.front();
  const TileLayout layout = LayoutOf(longest.format, matrix.type);
  const size_t steps = (longest.tiles.size() + layout.depth - 1) / layout.depth;
  const auto lane_at = [&](size_t position) -> const Lane& {
    return lanes[std::min(position, lanes.size() - 1)];
  };

  const size_t offset = weights_.size();
  weights_.resize(offset + steps * layout.step_weights() * SizeOf(matrix.type));
  AppendIndex(steps);
  for (int position = 0; position < layout.lanes; ++position) {
    AppendIndex(lane_at(position).first_row - first_row_);
    FillLane(matrix, lane_at(position), position, weights_.data() + offset);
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

void PackedRows::AppendIndex(size_t index) {
  const auto append = [&](auto value) {
    indices_.resize(indices_.size() + sizeof(value));
    std::memcpy(&*(indices_.end() - sizeof(value)), &value, sizeof(value));
  };
  if (large_) return append(static_cast<uint32_t>(index));
  append(static_cast<uint16_t>(index));
}

}  // namespace sparse_matmul::internal
