// A warp's tiles of the output, which stay in registers for the whole depth.

#ifndef NUMERICS_CUDA_KERNEL_WARP_SUMS_H_
#define NUMERICS_CUDA_KERNEL_WARP_SUMS_H_

#include <cstdint>

#include "numerics/cuda/kernel/finisher.h"
#include "numerics/cuda/kernel/prelude.h"
#include "numerics/cuda/kernel/stage_loader.h"
#include "numerics/cuda/launch.h"
#include "numerics/cuda/layout.h"

namespace sparse_matmul::internal::cuda {

// One lane's share. All lanes must make each call together.
template <typename Ptx, DType kType, int kShape>
class WarpSums {
 public:
  SM_DEVICE WarpSums() : lane_(Ptx::Thread() % kLanes) {
    constexpr ThreadBlockShape kBlock = kBlockShapes[kShape];
    const int warp = Ptx::Thread() / kLanes;
    first_tile_ = warp % kBlock.row_warps * kRowTiles;
    first_column_ = warp / kBlock.row_warps % kBlock.column_warps *
                    kColumnTiles * kTileColumns;
    depth_warp_ = warp / (kBlock.row_warps * kBlock.column_warps);
  }

  // Adds the product of the stage at `stage`.
  SM_DEVICE void Add(uint32_t stage) {
    AddStep<0>(stage);
    AddStep<1>(stage);
  }

  // Leaves the sums where a Finisher looks for them.
  SM_DEVICE void Store() const {
    constexpr ThreadBlockShape kBlock = kBlockShapes[kShape];
    SM_UNROLL
    for (int index = 0; index < 4; ++index) {
      const Place place = SumPlace(lane_, index);
      const uint32_t first =
          Ptx::SharedBase() + SumOffset(kBlock, depth_warp_,
                                        first_tile_ * kTileRows + place.row,
                                        first_column_ + place.column);
      SM_UNROLL
      for (int i = 0; i < kRowTiles; ++i) {
        SM_UNROLL
        for (int j = 0; j < kColumnTiles; ++j) {
          Ptx::StoreShared(
              first + SumOffset(kBlock, 0, i * kTileRows, j * kTileColumns),
              sums_[i][j].r[index]);
        }
      }
    }
  }

 private:
  static constexpr int kRowTiles = kBlockShapes[kShape].warp_row_tiles;
  static constexpr int kColumnTiles = kBlockShapes[kShape].warp_column_tiles;

  template <int kStep>
  SM_DEVICE void AddStep(uint32_t stage) {
    constexpr ThreadBlockShape kBlock = kBlockShapes[kShape];
    // A step has either its own register of metadata or its own lanes of one.
    constexpr int kSelector = kStep / MetadataRegisters(kType);
    const int tile = depth_warp_ * kBlock.row_tiles() + first_tile_;
    Quad values[kRowTiles];
    SM_UNROLL
    for (int i = 0; i < kRowTiles; ++i) {
      values[i] =
          Ptx::LoadSharedQuad(stage + ValueOffset(tile + i, kStep, lane_));
      if constexpr (kSelector == 0) {
        metadata_[i] = Ptx::LoadShared(
            stage + MetadataOffset(kType, tile + i, kStep, lane_));
      }
    }
    // Each eight lanes point to one chunk of a tile's eight columns.
    const int line =
        depth_warp_ * kBlock.columns() + first_column_ + lane_ % kTileColumns;
    const uint32_t lines =
        stage +
        InputOffset(kType, line,
                    kStep * (kStepDepth / kChunkBytes) + lane_ / kTileColumns);
    Quad inputs[kColumnTiles];
    SM_UNROLL
    for (int j = 0; j < kColumnTiles; ++j) {
      inputs[j] = Ptx::LoadMatrices(lines + j * kTileColumns * kSlabDepth);
    }
    SM_UNROLL
    for (int j = 0; j < kColumnTiles; ++j) {
      SM_UNROLL
      for (int i = 0; i < kRowTiles; ++i) {
        Ptx::template SparseMma<kType, kSelector>(values[i], inputs[j],
                                                  metadata_[i], sums_[i][j]);
      }
    }
  }

  int lane_;
  // Within the block's part of the output.
  int first_tile_;
  int first_column_;
  int depth_warp_;
  uint32_t metadata_[kRowTiles] = {};
  // The bits of floats, or for int8 integers.
  Quad sums_[kRowTiles][kColumnTiles] = {};
};

}  // namespace sparse_matmul::internal::cuda

#endif  // NUMERICS_CUDA_KERNEL_WARP_SUMS_H_
