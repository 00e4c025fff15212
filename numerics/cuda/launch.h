// Which kernel a product gets, and how its work is dealt to blocks of threads.
// The host and the kernels share this.

#ifndef NUMERICS_CUDA_LAUNCH_H_
#define NUMERICS_CUDA_LAUNCH_H_

#include <cstdint>

#include "numerics/cuda/layout.h"
#include "sparse_matmul/numerics/tensor.h"

namespace sparse_matmul::internal::cuda {

inline constexpr int kBlockWarps = 4;
inline constexpr int kBlockThreads = kBlockWarps * kLanes;

// The most that a block can have on sm_86, sm_89 and sm_120. Two such blocks
// fit a multiprocessor of sm_90.
inline constexpr int kMaxSharedBytes = 99 * 1024;

// The largest cluster that CUDA calls portable.
inline constexpr int kMaxSplit = 8;

// The part of the output that a block computes, and how its warps share it.
// Warps that neither rows nor columns use take different slabs, so a stage of
// any shape's pipeline holds as many weights as one slab.
struct ThreadBlockShape {
  int warp_row_tiles;
  int warp_column_tiles;
  int row_warps;
  int column_warps;
  int stages;

  constexpr int depth_warps() const {
    return kBlockWarps / (row_warps * column_warps);
  }
  constexpr int row_tiles() const { return warp_row_tiles * row_warps; }
  constexpr int rows() const { return row_tiles() * kTileRows; }
  constexpr int columns() const {
    return warp_column_tiles * column_warps * kTileColumns;
  }
  constexpr int stage_bytes(DType type) const {
    return SlabBytes(type) + depth_warps() * columns() * kSlabDepth;
  }
  constexpr int shared_bytes(DType type) const {
    return stages * stage_bytes(type);
  }
};

// The first four stream the weights past batches of up to 8, 16, 32 and 64,
// with at least 36 KiB of them in flight. Every block reads its columns of the
// input anew, so a wider one is taller too. The last tiles a larger product.
inline constexpr ThreadBlockShape kBlockShapes[] = {
    {2, 1, 1, 1, 6},  // 32 x 8
    {2, 2, 2, 1, 6},  // 64 x 16
    {2, 4, 4, 1, 6},  // 128 x 32
    {4, 4, 2, 2, 5},  // 128 x 64
    {4, 8, 2, 2, 3},  // 128 x 128
};
inline constexpr int kShapeCount =
    sizeof(kBlockShapes) / sizeof(ThreadBlockShape);

// An address in a GPU's global memory.
using Address = uint64_t;

struct KernelArguments {
  Address slabs;
  // Floats, padded like the rows. Only int8 has scales.
  Address bias;
  Address row_scales;
  // Zero if there are none.
  Address column_scales;
  Address input;
  Address output;
  // In bytes.
  int64_t input_pitch;
  int64_t output_pitch;
  int depth;
  int slabs_deep;
  int rows;
  int batch;
  // Consecutive blocks that divide the depth of one part of the output. They
  // are a cluster, and add their sums through each other's shared memory.
  int split;
  DType output_type;
  bool relu;
};

// What the choice of a kernel depends on.
struct GpuTraits {
  int multiprocessors;
  // The largest cluster, up to kMaxSplit. It is 1 before sm_90.
  int max_split;
};

struct LaunchPlan {
  // An index of kBlockShapes.
  int shape;
  int split;
  int64_t blocks;
};

// The shape that wastes least on `batch` columns, unless even with the depth
// split it would leave most of the GPU idle.
LaunchPlan PlanLaunch(const GpuTraits& gpu, int rows, int slabs_deep,
                      int batch);

// The first row and column of part number `part` of the output. Parts go down a
// band of rows and then along it, so that those which run together share both
// weights and inputs in the L2 cache.
constexpr Place PartPlace(ThreadBlockShape shape, int rows, int batch,
                          uint32_t part) {
  constexpr uint32_t kBand = 16;
  const uint32_t in_band = kBand * DivideRoundingUp(batch, shape.columns());
  const uint32_t first = part / in_band * kBand;
  const uint32_t below = DivideRoundingUp(rows, shape.rows()) - first;
  const uint32_t height = below < kBand ? below : kBand;
  return {static_cast<int>(first + part % in_band % height) * shape.rows(),
          static_cast<int>(part % in_band / height) * shape.columns()};
}

}  // namespace sparse_matmul::internal::cuda

namespace sparse_matmul::internal {

// Each block has kBlockThreads, and its shape's shared memory.
struct KernelLaunch {
  DType type;
  cuda::LaunchPlan plan;
  cuda::KernelArguments arguments;
};

}  // namespace sparse_matmul::internal

#endif  // NUMERICS_CUDA_LAUNCH_H_
