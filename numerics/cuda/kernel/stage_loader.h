// Copies a block's operands into shared memory, a stage at a time.
//
// A stage starts with weights, laid out as one slab. Its tiles are the block's
// rows of each of `depth_warps` slabs in turn. Then come lines of kSlabDepth
// bytes: the block's columns of the input, for each of those slabs in turn.

#ifndef NUMERICS_CUDA_KERNEL_STAGE_LOADER_H_
#define NUMERICS_CUDA_KERNEL_STAGE_LOADER_H_

#include <cstdint>

#include "numerics/cuda/kernel/prelude.h"
#include "numerics/cuda/launch.h"
#include "numerics/cuda/layout.h"

namespace sparse_matmul::internal::cuda {

inline constexpr int kLineChunks = kSlabDepth / kChunkBytes;

// Where in a stage a chunk of a line is. ldmatrix reads the same chunk of eight
// lines at once, so each of them has it in different banks.
constexpr int InputOffset(DType type, int line, int chunk) {
  return SlabBytes(type) + line * kSlabDepth +
         (chunk ^ (line & (kLineChunks - 1))) * kChunkBytes;
}

// One thread's share of the copying.
template <typename Ptx, DType kType, int kShape>
class StageLoader {
 public:
  // The block's part of the output is at `part`, and starts at slab `slab`.
  SM_DEVICE StageLoader(const KernelArguments& arguments, Place part, int slab)
      : thread_(Ptx::Thread()),
        slab_(arguments.slabs +
              (int64_t{part.row / kSlabRows} * arguments.slabs_deep + slab) *
                  kSlabBytes),
        first_tile_(part.row % kSlabRows / kTileRows),
        pitch_(arguments.input_pitch),
        aligned_((arguments.input | pitch_) % kChunkBytes == 0) {
    const int line = thread_ / kLineChunks;
    const int column = part.column + line % kColumns;
    const int depth = (slab + line / kColumns) * kSlabDepth +
                      thread_ % kLineChunks * kChunkBytes;
    input_ = arguments.input + column * pitch_ + depth;
    columns_left_ = arguments.batch - column;
    depth_left_ = arguments.depth - depth;
  }

  // Starts to bring the weights of the next `stages` stages into the L2 cache.
  SM_DEVICE void Prefetch(int stages) const {
    // A warp issues its lanes' hints one by one, so each takes a few.
    const int index = thread_ % kLanes * kBlockWarps + thread_ / kLanes;
    if (index >= stages * kSlabs) return;
    const Address slab = slab_ + index * kSlabBytes;
    Ptx::Prefetch(slab + ValueOffset(first_tile_, 0, 0),
                  kRowTiles * kTileValueBytes);
    Ptx::Prefetch(slab + MetadataOffset(kType, first_tile_, 0, 0),
                  kRowTiles * TileMetadataBytes(kType));
  }

  // Starts to copy the next stage to `stage`. Input past the end of the depth
  // or of the batch becomes zero, and is never read.
  SM_DEVICE void LoadNext(uint32_t stage) {
    LoadWeights(stage);
    const uint32_t lines = stage + InputOffset(kType, thread_ / kLineChunks,
                                               thread_ % kLineChunks);
    if (aligned_ && depth_left_ >= DepthOf(kInputRounds - 1) + kChunkBytes) {
      LoadChunks(lines);
    } else {
      LoadWords(lines);
    }
    slab_ += kSlabs * kSlabBytes;
    input_ += kSlabs * kSlabDepth;
    depth_left_ -= kSlabs * kSlabDepth;
  }

 private:
  static constexpr int kSlabs = kBlockShapes[kShape].depth_warps();
  static constexpr int kRowTiles = kBlockShapes[kShape].row_tiles();
  static constexpr int kColumns = kBlockShapes[kShape].columns();
  static constexpr int kSlabBytes = SlabBytes(kType);

  // What the block copies when each thread takes one chunk.
  static constexpr int kRoundBytes = kBlockThreads * kChunkBytes;
  static constexpr int kRoundTiles = kRoundBytes / kTileValueBytes;
  static constexpr int kRoundLines = kBlockThreads / kLineChunks;
  static constexpr int kInputRounds = kSlabs * kColumns / kRoundLines;

  static_assert(kSlabs * kRowTiles == kSlabTiles);
  static_assert(kSlabMultiple % kSlabs == 0 && kRowTiles % kRoundTiles == 0);

  // How far a round's chunk of the input is from that of the first.
  static constexpr int ColumnOf(int round) {
    return round * kRoundLines % kColumns;
  }
  static constexpr int DepthOf(int round) {
    return round * kRoundLines / kColumns * kSlabDepth;
  }

  SM_DEVICE void LoadWeights(uint32_t stage) const {
    const int mine = thread_ * kChunkBytes;
    const Address values = slab_ + ValueOffset(first_tile_, 0, 0) + mine;
    SM_UNROLL
    for (int tile = 0; tile < kSlabTiles; tile += kRoundTiles) {
      Ptx::CopyChunk(stage + ValueOffset(tile, 0, 0) + mine,
                     values + tile / kRowTiles * kSlabBytes +
                         ValueOffset(tile % kRowTiles, 0, 0));
    }
    constexpr int kRunBytes = kRowTiles * TileMetadataBytes(kType);
    if (mine < kSlabs * kRunBytes) {
      Ptx::CopyChunk(stage + MetadataOffset(kType, 0, 0, 0) + mine,
                     slab_ + (mine / kRunBytes * kSlabBytes + mine % kRunBytes +
                              MetadataOffset(kType, first_tile_, 0, 0)));
    }
  }

  SM_DEVICE Address SourceOf(int round) const {
    return input_ + ColumnOf(round) * pitch_ + DepthOf(round);
  }

  SM_DEVICE void LoadChunks(uint32_t lines) const {
    SM_UNROLL
    for (int round = 0; round < kInputRounds; ++round) {
      Ptx::CopyChunk(lines + round * kRoundBytes, SourceOf(round),
                     ColumnOf(round) < columns_left_);
    }
  }

  // For columns at any address, and for the end of the depth, which is a whole
  // number of words.
  SM_DEVICE void LoadWords(uint32_t lines) const {
    SM_NO_UNROLL
    for (int round = 0; round < kInputRounds; ++round) {
      const int bytes =
          ColumnOf(round) < columns_left_ ? depth_left_ - DepthOf(round) : 0;
      SM_NO_UNROLL
      for (int word = 0; word < kChunkBytes; word += 4) {
        const uint32_t to = lines + round * kRoundBytes + word;
        const Address from = SourceOf(round) + word;
        if (word >= bytes) {
          Ptx::StoreShared(to, 0);
        } else if (from % 4 == 0) {
          Ptx::CopyWord(to, from);
        } else {
          Ptx::StoreShared(to, Ptx::LoadByte(from) |
                                   Ptx::LoadByte(from + 1) << 8 |
                                   Ptx::LoadByte(from + 2) << 16 |
                                   Ptx::LoadByte(from + 3) << 24);
        }
      }
    }
  }

  int thread_;
  Address slab_;
  int first_tile_;
  int64_t pitch_;
  bool aligned_;
  // The thread's chunk of the first round, and what the input has from there.
  Address input_;
  int columns_left_;
  int depth_left_;
};

}  // namespace sparse_matmul::internal::cuda

#endif  // NUMERICS_CUDA_KERNEL_STAGE_LOADER_H_
