// How weights lie in a GPU's memory. The packer and the kernels share this.
//
// Depth, the contracted axis, is counted in bytes of an input column, which
// makes most of the layout the same for every type. A step is one mma.sp: a
// tile of 16 rows by 64 bytes of depth. A slab is 8 tiles by 2 steps. It holds
// their values and then their metadata, both in the order of the lanes'
// registers. The slabs of 128 rows follow each other by depth.

#ifndef NUMERICS_CUDA_LAYOUT_H_
#define NUMERICS_CUDA_LAYOUT_H_

#include <cstdint>

#include "sparse_matmul/internal/rounding.h"
#include "sparse_matmul/numerics/tensor.h"

namespace sparse_matmul::internal::cuda {

inline constexpr int kLanes = 32;
inline constexpr int kTileRows = 16;
inline constexpr int kTileColumns = 8;
inline constexpr int kStepDepth = 64;

inline constexpr int kSlabTiles = 8;
inline constexpr int kSlabSteps = 2;
inline constexpr int kSlabRows = kSlabTiles * kTileRows;
inline constexpr int kSlabDepth = kSlabSteps * kStepDepth;

// The slabs along the depth are padded to a multiple of this, and the rows to
// whole slabs, so that no kernel checks the bounds of its weights.
inline constexpr int kSlabMultiple = 4;

// A lane's four registers of values, and the most that it can copy at once.
inline constexpr int kChunkBytes = 16;
inline constexpr int kTileValueBytes = kSlabSteps * kLanes * kChunkBytes;
inline constexpr int kSlabValueBytes = kSlabTiles * kTileValueBytes;

constexpr int ElementBytes(DType type) { return type == DType::kInt8 ? 1 : 2; }

// Registers of metadata in each lane, for a tile of a slab. A 16-bit step reads
// only half of the lanes, so two steps share one.
constexpr int MetadataRegisters(DType type) {
  return type == DType::kInt8 ? kSlabSteps : 1;
}

constexpr int TileMetadataBytes(DType type) {
  return MetadataRegisters(type) * kLanes * 4;
}

constexpr int SlabBytes(DType type) {
  return kSlabValueBytes + kSlabTiles * TileMetadataBytes(type);
}

// The number of slabs along the depth, with padding.
constexpr int SlabsDeep(DType type, int cols) {
  return DivideRoundingUp(cols * ElementBytes(type),
                          kSlabMultiple * kSlabDepth) *
         kSlabMultiple;
}

// Where in a slab a lane's values are.
constexpr int ValueOffset(int tile, int step, int lane) {
  return tile * kTileValueBytes + (step * kLanes + lane) * kChunkBytes;
}

// Where in a slab one of a lane's registers of metadata is.
constexpr int MetadataOffset(DType type, int tile, int index, int lane) {
  return kSlabValueBytes + tile * TileMetadataBytes(type) +
         (index * kLanes + lane) * 4;
}

// A place in a tile.
struct Place {
  int row;
  int column;
};

// What register `index` of a lane's values starts with. The column counts bytes
// of the slab's kept values.
constexpr Place ValuePlace(int step, int lane, int index) {
  return {lane / 4 + index % 2 * 8,
          step * (kStepDepth / 2) + index / 2 * 16 + lane % 4 * 4};
}

// What the low (0) or high (1) half of a lane's register of metadata holds. The
// column counts the slab's words of metadata.
constexpr Place MetadataPlace(DType type, int index, int lane, int half) {
  if (type == DType::kInt8) {
    return {lane / 4 + lane % 2 * 8, index * 4 + (lane & 2) + half};
  }
  return {lane / 4 + half * 8, lane % 4};
}

// Which sum register `index` of a lane holds.
constexpr Place SumPlace(int lane, int index) {
  return {lane / 4 + index / 2 * 8, lane % 4 * 2 + index % 2};
}

}  // namespace sparse_matmul::internal::cuda

#endif  // NUMERICS_CUDA_LAYOUT_H_
