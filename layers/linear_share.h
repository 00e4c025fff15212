// One worker's part in a SparseLinearLayer: its rows, and how it computes them.

#ifndef LAYERS_LINEAR_SHARE_H_
#define LAYERS_LINEAR_SHARE_H_

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "layers/packed_rows.h"
#include "numerics/kernels/kernel_table.h"
#include "sparse_matmul/internal/aligned_vector.h"
#include "sparse_matmul/internal/block_csr.h"
#include "sparse_matmul/internal/linear_engine.h"
#include "threading/epoch_lock.h"

namespace sparse_matmul::internal {

// Immutable, so copies of a layer share it.
class LinearShare {
 public:
  // All that a worker writes, apart from its output. The buffers lie in its
  // shard, and one is null in a layer that cannot need it.
  struct alignas(kFalseSharingRange) Scratch {
    std::atomic<Sweep> sweep{Sweep::kForwards};
    void* partial_sums = nullptr;  // The bias plus the early tiles.
    float* inputs = nullptr;       // A batch, widened from 16-bit floats.
    float* outputs = nullptr;      // A batch of float sums to be converted.
  };

  // `lanes` cover `rows`. `own_columns` are the inputs that the worker produces
  // itself, if sliced. `weights` must outlive this.
  LinearShare(const LinearWeights& weights, Range rows, std::vector<Lane> lanes,
              Range own_columns, const KernelTable& kernels);

  // The floats that its shard needs.
  size_t scratch_size() const;
  void LayOut(float* shard, Scratch& scratch) const;

  // `lock` is null unless the layer is sliced.
  void Run(const LinearCall& call, Scratch& scratch, EpochLock* lock) const;

  // The same, and tells a DebugLog what it has asked for.
  void RunWatched(const LinearCall& call, Scratch& scratch,
                  EpochLock* lock) const;

 private:
  struct Batch {
    int first = 0;
    int size = 0;
  };

  // Those of a Scratch's buffers, in floats and whole cache lines.
  struct BufferSizes {
    size_t partial_sums;
    size_t inputs;
    size_t outputs;
  };

  BufferSizes buffer_sizes() const;

  void RunSliced(const LinearCall& call, Scratch& scratch,
                 EpochLock& lock) const;
  void RunWhole(const LinearCall& call, Scratch& scratch) const;

  // Points `operands` at a batch of inputs, of which `columns` will be read.
  void SetInput(const LinearCall& call, Batch batch, Range columns,
                Scratch& scratch, ProductOperands& operands) const;
  // Runs `packed`, and writes a batch of outputs.
  void Finish(const LinearCall& call, Batch batch, const PackedRows& packed,
              Sweep sweep, Scratch& scratch, ProductOperands& operands) const;
  char* OutputAt(const LinearCall& call, ptrdiff_t offset) const;

  const LinearWeights& weights_;
  Range rows_;
  Range own_columns_;
  PackedRows whole_;
  AlignedVector<uint32_t> whole_bias_;
  // The same again in two parts, if sliced and if the first has any tiles.
  PackedRows early_;  // Tiles that need only the worker's own inputs.
  AlignedVector<uint32_t> early_bias_;
  PackedRows late_;  // All the others, with a lane for every row.
  AlignedVector<uint32_t> late_bias_;
};

}  // namespace sparse_matmul::internal

#endif  // LAYERS_LINEAR_SHARE_H_
