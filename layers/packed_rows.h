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
#include "threading/prefetch.h"

namespace sparse_matmul::internal {

// The order in which a product visits the weights. It never changes the result.
// Alternating it makes each product start on the weights that the one before
// left in the cache, which a fixed order would have evicted just before use.
enum class Sweep : bool { kForwards, kBackwards };

constexpr Sweep Reversed(Sweep sweep) {
  return sweep == Sweep::kForwards ? Sweep::kBackwards : Sweep::kForwards;
}

// How many columns a product will mostly have. Either packing runs any number.
enum class PackFor : bool { kOneColumn, kBatches };

class PackedRows {
 public:
  PackedRows() = default;

  // Packs the tiles of `lanes`, which lie within `rows` of `matrix`.
  PackedRows(const BlockCsr& matrix, Range rows, std::vector<Lane> lanes,
             const KernelTable& kernels, PackFor use = PackFor::kOneColumn);

  // The same, for tiles that were taken from the lanes of `rest`. Its output is
  // by `rest`'s slots, ready to be the initial values of that product.
  PackedRows(const BlockCsr& matrix, const PackedRows& rest,
             std::vector<Lane> lanes, const KernelTable& kernels);

  // Rearranges one value for each row of the matrix into initial values.
  template <typename T>
  AlignedVector<T> BySlot(const std::vector<T>& by_row) const {
    AlignedVector<T> by_slot;
    by_slot.reserve(slot_rows_.size());
    for (const int row : slot_rows_) by_slot.push_back(by_row[row]);
    return by_slot;
  }

  bool empty() const { return chunks_.empty(); }

  // Writes the rows of its lanes, and no others, for `columns` columns: at most
  // `kMaxColumns` if they have scales. Each weight comes from memory once, and
  // a column has the same bits alone as among others. The output starts at the
  // first of `rows`.
  void Multiply(const ProductOperands& operands, int columns,
                Sweep sweep) const {
    const size_t count = chunks_.size();
    for (size_t i = 0; i < count; ++i) {
      const Chunk& chunk =
          chunks_[sweep == Sweep::kForwards ? i : count - 1 - i];
      const Strips strips = {
          chunk.strips, chunk.first_slot, weights_.data() + chunk.weight_offset,
          indices_.data() + chunk.index_offset, corrections_.data()};
      if (columns == 1) {
        chunk.by_batch[0](strips, operands, 0);
      } else {
        MultiplyInBatches(chunk, strips, operands, columns);
      }
    }
  }

  // Starts fetching the first few weights, and what leads to them.
  void Prefetch() const {
    __builtin_prefetch(chunks_.data());
    PrefetchToRead(indices_.data(), indices_.size());
    PrefetchToRead(weights_.data(), weights_.size());
  }

 private:
  // Strips of one format that are always read forwards, as prefetchers expect.
  struct Chunk {
    const ProductKernel* by_batch;
    int max_batch;
    int strips;
    int first_slot;
    size_t weight_offset;
    size_t index_offset;
  };

  static void MultiplyInBatches(const Chunk& chunk, const Strips& strips,
                                const ProductOperands& operands, int columns);

  // `places` gives the position in the output of each of `rows_`.
  void Pack(const BlockCsr& matrix, std::vector<Lane> lanes,
            const std::vector<int>& places, const KernelTable& kernels,
            PackFor use);
  void AppendStrip(const BlockCsr& matrix, absl::Span<const Lane> lanes,
                   const std::vector<int>& places,
                   const ProductKernels& kernels, int input_offset);
  void AppendIndex(size_t index);

  Range rows_;
  bool large_ = false;  // Whether indices need 32 bits.
  std::vector<Chunk> chunks_;
  std::vector<int> slot_rows_;
  AlignedVector<uint8_t> weights_;
  AlignedVector<uint8_t> indices_;
  AlignedVector<int32_t> corrections_;
};

}  // namespace sparse_matmul::internal

#endif  // LAYERS_PACKED_ROWS_H_
