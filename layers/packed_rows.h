// Weights in the order that the kernels read them, bound to those kernels.

#ifndef LAYERS_PACKED_ROWS_H_
#define LAYERS_PACKED_ROWS_H_

#include <cstddef>
#include <cstdint>
#include <vector>

#include "layers/tiling.h"
#include "numerics/kernels/kernel_table.h"
#include "sparse_matmul/internal/aligned_vector.h"
#include "sparse_matmul/internal/block_csr.h"

namespace sparse_matmul::internal {

// The order in which a product visits the weights. It never changes the result.
// Alternating it makes each product start on the weights that the one before
// left in the cache, which a fixed order would have evicted just before use.
enum class Sweep : bool { kForwards, kBackwards };

constexpr Sweep Reversed(Sweep sweep) {
  return sweep == Sweep::kForwards ? Sweep::kBackwards : Sweep::kForwards;
}

class PackedRows {
 public:
  PackedRows() = default;

  // Packs the tiles of `lanes`, which lie within `rows` of `matrix`.
  PackedRows(const BlockCsr& matrix, Range rows, std::vector<Lane> lanes,
             const KernelTable& kernels);

  // The most columns that `Multiply` takes.
  int max_batch() const { return max_batch_; }

  // The size of what a product reads: weights, padding and indices.
  size_t bytes() const { return weights_.size() + indices_.size(); }

  // Writes the rows of its lanes, and no others, for `batch` columns. The
  // initial values and the output start at the first of `rows`.
  void Multiply(const ProductOperands& operands, int batch, Sweep sweep) const {
    const size_t count = chunks_.size();
    for (size_t i = 0; i < count; ++i) {
      const Chunk& chunk =
          chunks_[sweep == Sweep::kForwards ? i : count - 1 - i];
      chunk.by_batch[batch - 1](
          {chunk.strips, weights_.data() + chunk.weight_offset,
           indices_.data() + chunk.index_offset},
          operands);
    }
  }

 private:
  // Strips of one format that are always read forwards, as prefetchers expect.
  struct Chunk {
    const ProductKernel* by_batch;
    int strips;
    size_t weight_offset;
    size_t index_offset;
  };

  void AppendStrip(const BlockCsr& matrix, absl::Span<const Lane> lanes);
  void AppendIndex(size_t index);

  int first_row_ = 0;
  bool large_ = false;  // Whether indices need 32 bits.
  int max_batch_ = kMaxBatch;
  std::vector<Chunk> chunks_;
  AlignedVector<uint8_t> weights_;
  AlignedVector<uint8_t> indices_;
};

}  // namespace sparse_matmul::internal

#endif  // LAYERS_PACKED_ROWS_H_
