// Matrices in which each row has at most two non-zero weights in every four
// columns, counted from the first.

#ifndef LAYERS_TWO_FOUR_H_
#define LAYERS_TWO_FOUR_H_

#include <cstdint>
#include <cstdlib>
#include <optional>
#include <vector>

#include "numerics/kernels/kernel_table.h"
#include "sparse_matmul/internal/block_csr.h"

namespace sparse_matmul::internal {

// Whether two weights are int8, and add up to more than `kMaxPairSum`.
inline bool PairSaturates(ElementType type, const uint8_t* a,
                          const uint8_t* b) {
  return type == ElementType::kInt8 &&
         std::abs(static_cast<int8_t>(*a) + static_cast<int8_t>(*b)) >
             kMaxPairSum;
}

// The column of the first weight in `row` that is a third among its four.
std::optional<int> FindThirdWeight(const BlockCsr& matrix, int row);

// The values of kTwoFour blocks, without the zeros.
struct Squeezed {
  // Two elements for each row of each block.
  std::vector<uint8_t> values;
  // A word for each block. If its row r keeps columns a < b, bits 4r to 4r + 3
  // are a | b << 2. A row with fewer weights keeps zeros.
  std::vector<uint16_t> patterns;
};

Squeezed Squeeze(const BlockCsr& matrix);

// The inverse, for the `values` of a BlockCsr. Fails if the sizes disagree, or
// if any a is not below its b.
std::optional<std::vector<uint8_t>> Unsqueeze(const Squeezed& squeezed,
                                              ElementType type);

}  // namespace sparse_matmul::internal

#endif  // LAYERS_TWO_FOUR_H_
