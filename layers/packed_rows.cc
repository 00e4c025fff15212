#include "layers/packed_rows.h"

#include <algorithm>
#include <limits>
#include <numeric>
#include <optional>
#include <tuple>
#include <utility>

#include "layers/fill_tiles.h"

namespace sparse_matmul::internal {
namespace {

// All of a batch's columns pass over a chunk while it is in level 1.
constexpr size_t kBatchChunkBytes = 6 << 10;

// A reversed sweep finds whole chunks in level 2. Smaller ones, to suit level
// 1, lose more by restarting the prefetcher.
constexpr size_t kChunkBytes = 64 << 10;

}  // namespace

PackedRows::PackedRows(const BlockCsr& matrix, Range rows,
                       std::vector<Lane> lanes, const KernelTable& kernels,
                       PackFor use)
    : rows_(rows) {
  std::vector<int> places(rows.size());
  std::iota(places.begin(), places.end(), 0);
  const ProductKernels& short_panels =
      kernels.products[static_cast<int>(ElementType::kFloat32)]
                      [static_cast<int>(TileFormat::k16x4)];
  // A short int8 panel has too little to do for each index, and wide registers
  // have room for a tall one.
  if (use == PackFor::kBatches && matrix.type != ElementType::kInt8 &&
      short_panels.max_batch != 1 && !kernels.wide_panels)
    lanes = CutPanels(std::move(lanes), TileFormat::k16x4);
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
  if (kernels.few_registers)
    lanes = CutPanels(std::move(lanes), TileFormat::k32x4);
  // Where the ISA has no kernel for int8x16 or float16, a wider type's serves.
  std::optional<BlockCsr> widened;
  const auto kernels_of = [&](const BlockCsr& source, TileFormat format) {
    return &kernels.products[static_cast<int>(source.type)]
                            [static_cast<int>(format)];
  };
  const auto source_for = [&](TileFormat format) -> const BlockCsr& {
    if (kernels_of(matrix, format)->large != nullptr) return matrix;
    if (!widened.has_value()) widened = Widened(matrix);
    return *widened;
  };
  large_ = std::max(*std::max_element(places.begin(), places.end()),
                    matrix.cols) > std::numeric_limits<uint16_t>::max();
  for (Lane& lane : lanes) {
    const BlockCsr& source = source_for(lane.format);
    const ProductKernels& choice = *kernels_of(source, lane.format);
    large_ = large_ || choice.max_batch == 0;
    RepeatOverfullTiles(source, choice, lane);
  }
  // Longest first, so that a strip's lanes need little padding and a loop
  // mostly runs as long as the one before it, which the CPU predicts.
  std::sort(lanes.begin(), lanes.end(), [](const Lane& a, const Lane& b) {
    return std::make_tuple(a.format, b.tiles.size(), a.first_row) <
           std::make_tuple(b.format, a.tiles.size(), b.first_row);
  });
  const size_t chunk_bytes =
      use == PackFor::kBatches ? kBatchChunkBytes : kChunkBytes;
  for (size_t next = 0; next < lanes.size();) {
    const size_t first = next;
    const TileFormat format = lanes[first].format;
    const size_t limit =
        std::min(first + LayoutOf(format, matrix.type).lanes, lanes.size());
    while (next < limit && lanes[next].format == format) ++next;

    const BlockCsr& source = source_for(format);
    const ProductKernels& choice = *kernels_of(source, format);
    const ProductKernel* by_batch =
        large_ ? &choice.large : choice.by_batch.data();
    if (chunks_.empty() || chunks_.back().by_batch != by_batch ||
        weights_.size() - chunks_.back().weight_offset >= chunk_bytes) {
      weights_.resize(DivideRoundingUp(weights_.size(), kCacheLine) *
                      kCacheLine);
      chunks_.push_back({by_batch, large_ ? 1 : choice.max_batch, 0,
                         static_cast<int>(slot_rows_.size()), weights_.size(),
                         indices_.size()});
    }
    ++chunks_.back().strips;
    AppendStrip(source, absl::MakeConstSpan(&lanes[first], next - first),
                places, choice, kernels.InputOffset(source.type));
  }
  for (int i = 0; i < kSpareIndices; ++i) AppendIndex(0);
  weights_.shrink_to_fit();
  // A pass points at its first row even in a strip with no steps.
  weights_.reserve(kTallestTile * sizeof(float));
  indices_.shrink_to_fit();
}

void PackedRows::AppendStrip(const BlockCsr& matrix,
                             absl::Span<const Lane> lanes,
                             const std::vector<int>& places,
                             const ProductKernels& kernels, int input_offset) {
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
  weights_.resize(offset + steps * StepBytes(longest.format, matrix.type));
  for (int position = 0; position < layout.lanes; ++position) {
    FillLane(matrix, kernels, lane_at(position), position,
             weights_.data() + offset);
    AppendIndex(steps_of(lane_at(position)));
  }
  for (int position = 0; position < layout.lanes; ++position) {
    const int top = lane_at(position).first_row;
    AppendIndex(places[top - rows_.begin]);
    for (int row = top; row < top + layout.height; ++row) {
      slot_rows_.push_back(row);
      if (input_offset == 0) continue;
      corrections_.resize(slot_rows_.size());  // Widened strips have none.
      // This may wrap, as the kernel's sum then does.
      corrections_.back() = static_cast<int32_t>(
          -SumOfRow(matrix, lane_at(position), row) * input_offset);
    }
  }
  for (size_t step = 0; step < steps; ++step) {
    for (int i = 0; i < layout.step_indices(); ++i) {
      // Padding reads inputs that the strip reads anyway. Others might still be
      // being written.
      const Lane& lane = lane_at(i / layout.depth);
      const auto& tiles = lane.tiles.empty() ? longest.tiles : lane.tiles;
      const size_t t =
          std::min(step * layout.depth + i % layout.depth, tiles.size() - 1);
      AppendIndex(ColumnsOfTile(matrix, lane.format, tiles[t]).begin);
    }
  }
}

void PackedRows::AppendIndex(size_t index) {
  for (int shift = 0; shift < (large_ ? 32 : 16); shift += 8) {
    indices_.push_back(static_cast<uint8_t>(index >> shift));
  }
}

}  // namespace sparse_matmul::internal
