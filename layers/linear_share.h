// One worker's part in a SparseLinearLayer: its rows, and how it computes them.

#ifndef LAYERS_LINEAR_SHARE_H_
#define LAYERS_LINEAR_SHARE_H_

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "layers/packed_rows.h"
#include "numerics/kernels/kernel_table.h"
#include "sparse_matmul/internal/aligned_vector.h"
#include "sparse_matmul/internal/block_csr.h"
#include "sparse_matmul/internal/linear_engine.h"
#include "threading/exchange.h"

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
              std::optional<Range> own_columns, const KernelTable& kernels);

  // The floats that its shard needs.
  size_t scratch_size() const;
  void LayOut(float* shard, Scratch& scratch) const;

  // Its part in the exchange of a sliced layer's input.
  Exchange::Role role() const;

  // `exchange` is null unless the layer is sliced.
  void Run(const LinearCall& call, Scratch& scratch, Exchange* exchange) const;

  // The same, and tells a DebugLog what it has asked for.
  void RunWatched(const LinearCall& call, Scratch& scratch,
                  Exchange* exchange) const;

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

  // Some of the tiles, and the bias by their slots.
  struct Part {
    PackedRows packed;
    AlignedVector<uint32_t> bias;
  };

  BufferSizes buffer_sizes() const;

  void RunSliced(LinearCall call, Scratch& scratch, Exchange& exchange) const;
  void RunWhole(const LinearCall& call, Scratch& scratch) const;

  // Points `operands` at a batch of inputs, of which `columns` will be read.
  void SetInput(const LinearCall& call, Batch batch, Range columns,
                Scratch& scratch, ProductOperands& operands) const;
  // Runs `packed`, and writes a batch of outputs.
  void Finish(const LinearCall& call, Batch batch, const PackedRows& packed,
              Sweep sweep, Scratch& scratch, ProductOperands& operands) const;
  void Replicate(const LinearCall& call) const;
  char* OutputAt(const LinearCall& call, ptrdiff_t offset) const;

  const LinearWeights& weights_;
  Range rows_;
  Range own_columns_;
  Range read_columns_;
  Part whole_;
  // The same again, if sliced. The first two have tiles that need only the
  // worker's own inputs, and no row in common. They run while it hears from its
  // peers, and while their inputs arrive.
  std::array<Part, 2> early_;
  Part late_;  // All the other tiles, with a lane for every row.
};

}  // namespace sparse_matmul::internal

#endif  // LAYERS_LINEAR_SHARE_H_
