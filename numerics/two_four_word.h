// A 16-bit word of 2:4 metadata. If its group j keeps positions a < b, bits 4j
// to 4j + 3 are a | b << 2.

#ifndef NUMERICS_TWO_FOUR_WORD_H_
#define NUMERICS_TWO_FOUR_WORD_H_

#include <cstdint>

namespace sparse_matmul::internal {

// Dense columns to a word.
inline constexpr int kColsInWord = 16;

// Keeps the first two of each four columns.
inline constexpr uint16_t kPaddingWord = 0x4444;

}  // namespace sparse_matmul::internal

#endif  // NUMERICS_TWO_FOUR_WORD_H_
