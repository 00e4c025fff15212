// Turns the partial sums of a cluster's warps into results.
//
// Each block leaves its sums in shared memory: its columns, for each of its
// `depth_warps` in turn. The cluster's threads then take four rows of a column
// at a time, so that a warp writes whole lines of the output. They add in a
// fixed order, which makes the result the same at every run.

#ifndef NUMERICS_CUDA_KERNEL_FINISHER_H_
#define NUMERICS_CUDA_KERNEL_FINISHER_H_

#include <cstdint>

#include "numerics/cuda/kernel/prelude.h"
#include "numerics/cuda/launch.h"
#include "numerics/cuda/layout.h"

namespace sparse_matmul::internal::cuda {

// Where in shared memory a partial sum is. Four words between columns spread a
// warp's register over all the banks.
constexpr int SumOffset(ThreadBlockShape shape, int depth_warp, int row,
                        int column) {
  return ((depth_warp * shape.columns() + column) * (shape.rows() + 4) + row) *
         4;
}

// One thread's share, which is the same four rows of several columns.
template <typename Ptx, DType kType, int kShape>
class Finisher {
 public:
  // Fetches the rows' constants, long before they are needed.
  SM_DEVICE Finisher(const KernelArguments& arguments, Place part)
      : arguments_(arguments),
        part_(part),
        row_(Ptx::Thread() % kColumnThreads * 4),
        bias_(Ptx::LoadConstants(arguments.bias + (part.row + row_) * 4)) {
    if constexpr (kType == DType::kInt8) {
      scales_ =
          Ptx::LoadConstants(arguments.row_scales + (part.row + row_) * 4);
    }
  }

  // For the cluster's block number `rank`, once all have stored their sums.
  SM_DEVICE void Finish(int rank) const {
    constexpr ThreadBlockShape kBlock = kBlockShapes[kShape];
    constexpr int kRoundColumns = kBlockThreads / kColumnThreads;
    if (part_.row + row_ >= arguments_.rows) return;
    const int left = arguments_.batch - part_.column;
    const int end = left < kBlock.columns() ? left : kBlock.columns();
    SM_NO_UNROLL
    for (int column = rank * kRoundColumns + Ptx::Thread() / kColumnThreads;
         column < end; column += arguments_.split * kRoundColumns) {
      Quad total = {};
      SM_UNROLL
      for (int warp = 0; warp < kBlock.depth_warps(); ++warp) {
        AddBlocks(Ptx::SharedBase() + SumOffset(kBlock, warp, row_, column),
                  total);
      }
      Store(part_.column + column, Results(part_.column + column, total));
    }
  }

 private:
  static constexpr int kColumnThreads = kBlockShapes[kShape].rows() / 4;

  static SM_DEVICE void Add(const Quad& sums, Quad& total) {
    SM_UNROLL
    for (int i = 0; i < 4; ++i) {
      total.r[i] = kType == DType::kInt8
                       ? total.r[i] + sums.r[i]
                       : Ptx::Bits(Ptx::Add(Ptx::Float(total.r[i]),
                                            Ptx::Float(sums.r[i])));
    }
  }

  // Adds what each block of the cluster has at `address`.
  SM_DEVICE void AddBlocks(uint32_t address, Quad& total) const {
    if (arguments_.split == 1) {
      Add(Ptx::LoadSharedQuad(address), total);
      return;
    }
    // Another block's memory is slow, so all the loads start before any sum.
    Quad sums[kMaxSplit] = {};
    SM_UNROLL
    for (int rank = 0; rank < kMaxSplit; ++rank) {
      if (rank < arguments_.split) {
        sums[rank] = Ptx::LoadClusterQuad(address, rank);
      }
    }
    SM_UNROLL
    for (const Quad& block : sums) Add(block, total);
  }

  SM_DEVICE Quad Results(int column, const Quad& total) const {
    float column_scale = 1;
    if (kType == DType::kInt8 && arguments_.column_scales != 0) {
      column_scale =
          Ptx::Float(Ptx::LoadWord(arguments_.column_scales + column * 4));
    }
    Quad results;
    SM_UNROLL
    for (int i = 0; i < 4; ++i) {
      float value = Ptx::Float(total.r[i]);
      if constexpr (kType == DType::kInt8) {
        value = Ptx::Multiply(
            static_cast<float>(static_cast<int32_t>(total.r[i])),
            Ptx::Multiply(Ptx::Float(scales_.r[i]), column_scale));
      }
      value = Ptx::Add(value, Ptx::Float(bias_.r[i]));
      results.r[i] = Ptx::Bits(arguments_.relu && value < 0 ? 0 : value);
    }
    return results;
  }

  SM_DEVICE void Store(int column, Quad results) const {
    const int row = part_.row + row_;
    const int count = arguments_.rows - row;
    const Address start = arguments_.output + column * arguments_.output_pitch;
    if (arguments_.output_type == DType::kFloat32) {
      StoreFloats(start + row * 4, results, count);
      return;
    }
    SM_UNROLL
    for (uint32_t& bits : results.r) {
      bits = arguments_.output_type == DType::kFloat16
                 ? Ptx::ToFloat16(Ptx::Float(bits))
                 : Ptx::ToBfloat16(Ptx::Float(bits));
    }
    StoreHalves(start + row * 2, results, count);
  }

  // These store the first `count` of `results`, or all four.
  static SM_DEVICE void StoreFloats(Address to, const Quad& results,
                                    int count) {
    if (count >= 4 && to % 16 == 0) {
      Ptx::StoreQuad(to, results);
      return;
    }
    SM_UNROLL
    for (int i = 0; i < 4; ++i) {
      if (i < count) Ptx::StoreWord(to + i * 4, results.r[i]);
    }
  }

  static SM_DEVICE void StoreHalves(Address to, const Quad& results,
                                    int count) {
    if (count >= 4 && to % 8 == 0) {
      Ptx::StorePair(to, results.r[0] | results.r[1] << 16,
                     results.r[2] | results.r[3] << 16);
      return;
    }
    SM_UNROLL
    for (int i = 0; i < 4; ++i) {
      if (i < count) Ptx::StoreHalf(to + i * 2, results.r[i]);
    }
  }

  const KernelArguments& arguments_;
  Place part_;
  // Within the part.
  int row_;
  Quad bias_;
  Quad scales_ = {};
};

}  // namespace sparse_matmul::internal::cuda

#endif  // NUMERICS_CUDA_KERNEL_FINISHER_H_
