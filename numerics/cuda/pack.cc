#include "numerics/cuda/pack.h"

#include <algorithm>
#include <cstring>

#include "numerics/cuda/layout.h"
#include "numerics/two_four_word.h"

namespace sparse_matmul::internal::cuda {
namespace {

void PackValues(const CudaNmWeights& weights, int first_row, int first_byte,
                int step, int lane, uint8_t* chunk) {
  const auto* values = static_cast<const uint8_t*>(weights.values);
  const int row_bytes = weights.cols / 2 * ElementBytes(weights.type);
  std::memset(chunk, 0, kChunkBytes);
  for (int index = 0; index < 4; ++index) {
    const Place place = ValuePlace(step, lane, index);
    const int64_t row = first_row + place.row;
    const int byte = first_byte + place.column;
    if (row < weights.rows && byte < row_bytes) {
      std::memcpy(chunk + index * 4, values + row * row_bytes + byte,
                  std::min(4, row_bytes - byte));
    }
  }
}

void PackMetadata(const CudaNmWeights& weights, int first_row, int first_word,
                  int index, int lane, uint8_t* bytes) {
  for (int half = 0; half < 2; ++half) {
    const Place place = MetadataPlace(weights.type, index, lane, half);
    const uint16_t word = PaddedMetadata(weights, first_row + place.row,
                                         first_word + place.column);
    std::memcpy(bytes + half * sizeof(word), &word, sizeof(word));
  }
}

}  // namespace

uint16_t PaddedMetadata(const CudaNmWeights& weights, int row, int word) {
  const int groups = std::min(weights.cols / 4 - word * 4, 4);
  if (row >= weights.rows || groups <= 0) return kPaddingWord;
  const int64_t words = DivideRoundingUp(weights.cols, kColsInWord);
  const uint32_t real = (1U << (4 * groups)) - 1;
  return (weights.metadata[row * words + word] & real) | (kPaddingWord & ~real);
}

void PackSlab(const CudaNmWeights& weights, int64_t index, uint8_t* slab) {
  const DType type = weights.type;
  const int slabs_deep = SlabsDeep(type, weights.cols);
  const int depth = index % slabs_deep * kSlabDepth;
  for (int tile = 0; tile < kSlabTiles; ++tile) {
    const int row = index / slabs_deep * kSlabRows + tile * kTileRows;
    for (int lane = 0; lane < kLanes; ++lane) {
      for (int step = 0; step < kSlabSteps; ++step) {
        PackValues(weights, row, depth / 2, step, lane,
                   slab + ValueOffset(tile, step, lane));
      }
      for (int i = 0; i < MetadataRegisters(type); ++i) {
        PackMetadata(weights, row, depth / ElementBytes(type) / kColsInWord, i,
                     lane, slab + MetadataOffset(type, tile, i, lane));
      }
    }
  }
}

}  // namespace sparse_matmul::internal::cuda
