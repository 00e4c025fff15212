// The 2:4 product, written once for every type and block shape.

#ifndef NUMERICS_CUDA_KERNEL_PRODUCT_H_
#define NUMERICS_CUDA_KERNEL_PRODUCT_H_

#include <cstdint>

#include "numerics/cuda/kernel/finisher.h"
#include "numerics/cuda/kernel/prelude.h"
#include "numerics/cuda/kernel/stage_loader.h"
#include "numerics/cuda/kernel/warp_sums.h"
#include "numerics/cuda/launch.h"

namespace sparse_matmul::internal::cuda {

// Adds `count` stages to `sums`. Shared memory is a ring of stages: while the
// warps multiply one, the copies of all the others are in flight.
template <typename Ptx, DType kType, int kShape>
SM_DEVICE void RunPipeline(int count, StageLoader<Ptx, kType, kShape>& loader,
                           WarpSums<Ptx, kType, kShape>& sums) {
  constexpr ThreadBlockShape kBlock = kBlockShapes[kShape];
  constexpr int kAhead = kBlock.stages - 1;
  constexpr int kStageBytes = kBlock.stage_bytes(kType);
  const uint32_t first = Ptx::SharedBase();
  const uint32_t last = first + kAhead * kStageBytes;

  // Every turn commits a group, even an empty one, so that the number of groups
  // still in flight says which stage has arrived.
  SM_NO_UNROLL
  for (int i = 0; i < kAhead; ++i) {
    if (i < count) loader.LoadNext(first + i * kStageBytes);
    Ptx::CommitCopies();
  }
  uint32_t full = first;
  uint32_t spent = last;
  SM_NO_UNROLL
  for (int left = count; left > 0; --left) {
    Ptx::template WaitForCopies<kAhead - 1>();
    // After this, every thread's part of `full` is there, and none still reads
    // `spent`.
    Ptx::SyncBlock();
    if (left > kAhead) loader.LoadNext(spent);
    Ptx::CommitCopies();
    sums.Add(full);
    spent = full;
    full = full == last ? first : full + kStageBytes;
  }
}

// What each thread of the grid runs.
template <typename Ptx, DType kType, int kShape>
SM_DEVICE void Product(const KernelArguments& arguments) {
  constexpr ThreadBlockShape kBlock = kBlockShapes[kShape];
  static_assert(kBlock.shared_bytes(kType) <= kMaxSharedBytes);
  static_assert(SumOffset(kBlock, kBlock.depth_warps(), 0, 0) <=
                kBlock.shared_bytes(kType));

  const uint32_t split = arguments.split;
  const uint32_t rank = Ptx::Block() % split;
  const Place part =
      PartPlace(kBlock, arguments.rows, arguments.batch, Ptx::Block() / split);
  const uint32_t stages = arguments.slabs_deep / kBlock.depth_warps();
  const int begin = stages * rank / split;
  const int count = stages * (rank + 1) / split - begin;

  // Weights never change, so they can set off while the stream's previous
  // kernel still runs. Nothing else may be touched until it has ended.
  StageLoader<Ptx, kType, kShape> loader(arguments, part,
                                         begin * kBlock.depth_warps());
  loader.Prefetch(count < kBlock.stages ? count : kBlock.stages);
  const Finisher<Ptx, kType, kShape> finisher(arguments, part);
  Ptx::WaitForPreviousKernel();
  Ptx::LetNextKernelStart();

  WarpSums<Ptx, kType, kShape> sums;
  RunPipeline(count, loader, sums);

  // The sums overwrite the stages.
  Ptx::SyncBlock();
  sums.Store();
  if (split > 1) {
    Ptx::SyncCluster();
  } else {
    Ptx::SyncBlock();
  }
  finisher.Finish(rank);
  // A block's shared memory ends with it, and others may still be reading.
  if (split > 1) Ptx::MeetCluster();
}

// Returns `Entry<type, shape>::Get()`, which chooses an instantiation.
template <template <DType, int> class Entry, int kShape = 0>
auto SelectKernel(DType type, int shape) {
  if constexpr (kShape + 1 < kShapeCount) {
    if (shape != kShape) return SelectKernel<Entry, kShape + 1>(type, shape);
  }
  if (type == DType::kInt8) return Entry<DType::kInt8, kShape>::Get();
  if (type == DType::kFloat16) return Entry<DType::kFloat16, kShape>::Get();
  return Entry<DType::kBfloat16, kShape>::Get();
}

}  // namespace sparse_matmul::internal::cuda

#endif  // NUMERICS_CUDA_KERNEL_PRODUCT_H_
