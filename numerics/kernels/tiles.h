// The layout of packed weights: what the packer writes and the kernels read.
//
// A tile is a small rectangle of weights with one column index. A lane is a run
// of adjacent rows, with the tiles that cover their non-zero weights. A strip
// interleaves a few lanes of similar length, padded with zero tiles to the same
// length, so that they share one loop and fill whole vectors. Each step of that
// loop takes `depth` tiles from every lane.
//
//   indices:  the steps that each lane needs, most first; the first row of each
//             lane; then, for each step and lane, the first column of each tile
//   weights:  for each step, the numbers in the order of `WeightSlot`
//
// A 2:4 tile stores two of each four weights in a row, after a vector of picks
// that say which. `PickBit` gives their order.
//
// A window is a tile for scattered weights, which starts at any column. Each of
// its rows stores one word of weights, and picks their inputs by a shuffle. A
// step has all its picks, as `WindowPickBit` says, and then a vector for each
// window. A wide window fills a register of AVX-512, whose shuffles reach
// further, so fewer of its words are empty.
//
// Strips of one format follow each other directly in both arrays. Every tile
// lies wholly inside the matrix. A strip that is short of lanes repeats its
// last. Rows have slots, numbered in the order in which strips hold them, and
// are stored in that order.

#ifndef NUMERICS_KERNELS_TILES_H_
#define NUMERICS_KERNELS_TILES_H_

#include <cstddef>
#include <cstdint>

#include "sparse_matmul/internal/number_format.h"

namespace sparse_matmul::internal {

// Named by rows and columns. Tall tiles are the dense panels: one broadcast
// input feeds several vectors, and nothing is summed across a vector.
enum class TileFormat : uint8_t {
  k64x4,
  k32x4,
  k16x4,
  k16x1,
  k8x4,
  k4x4,
  k1x16,
  k1x4,
  k1x1,
  k2of4,        // 32x8.
  kWindow,      // 8x8, or 8x16 in int8.
  kWideWindow,  // 16 rows, and 64 bytes of inputs.
};
inline constexpr int kTileFormats = 12;

constexpr bool IsWindow(TileFormat format) {
  return format == TileFormat::kWindow || format == TileFormat::kWideWindow;
}

// Kernels work on vectors of this many 32-bit words. A word holds one sum, one
// float input, two fixed16 inputs or four int8 inputs.
inline constexpr int kWordsInVector = 8;

constexpr int InputsInWord(ElementType weights) {
  if (weights == ElementType::kInt8) return 4;
  return IsInteger(weights) ? 2 : 1;
}

// Gathering single bytes would cost more than the zeros that it skips, so int8
// has no tiles of width one.
constexpr bool HasFormat(ElementType weights, TileFormat format) {
  return weights != ElementType::kInt8 ||
         (format != TileFormat::k16x1 && format != TileFormat::k1x1);
}

struct TileLayout {
  int height;
  int width;
  int lanes;
  int depth;
  // How many adjacent words of a vector belong to the same row.
  int row_words;

  // One step is a matrix of this shape.
  constexpr int step_rows() const { return lanes * height; }
  constexpr int step_cols() const { return depth * width; }

  constexpr int step_weights() const { return step_rows() * step_cols(); }
  constexpr int step_indices() const { return lanes * depth; }
};

constexpr TileLayout LayoutOf(TileFormat format, ElementType weights) {
  const int inputs_in_word = InputsInWord(weights);
  const bool bytes = weights == ElementType::kInt8;
  switch (format) {
    case TileFormat::k64x4:
      return {64, 4, 1, 1, 1};
    case TileFormat::k32x4:
      return {32, 4, 1, 1, 1};
    case TileFormat::k16x4:
      return {16, 4, 1, 1, 1};
    case TileFormat::k16x1:
      return {16, 1, 1, 2, 1};
    case TileFormat::k8x4:
      return bytes ? TileLayout{8, 4, 4, 1, 1} : TileLayout{8, 4, 1, 2, 2};
    case TileFormat::k4x4:
      return {4, 4, 2 * inputs_in_word, 1, 4 / inputs_in_word};
    case TileFormat::k1x16:
      return bytes ? TileLayout{1, 16, 1, 2, 8}
                   : TileLayout{1, 16, 1, 1, 16 / inputs_in_word};
    case TileFormat::k1x4:
      return {1, 4, 8, 1, 4 / inputs_in_word};
    case TileFormat::k1x1:
      return {1, 1, 8, 2, 1};
    case TileFormat::k2of4:
      return {32, 8, 1, 1, 1};
    case TileFormat::kWindow:
      return {8, bytes ? 16 : 8, 1, IsInteger(weights) ? 4 : 8, 1};
    case TileFormat::kWideWindow:
      return {16, 16 * inputs_in_word, 1, IsInteger(weights) ? 3 : 8, 1};
  }
  return {};
}

// Where a step keeps the weight in its `row` and `col`: groups of columns in
// turn, each row-major. A `group_cols` of 0 means `row_words` words.
constexpr int WeightSlot(TileLayout layout, ElementType weights, int row,
                         int col, int group_cols = 0) {
  const int group =
      group_cols > 0 ? group_cols : layout.row_words * InputsInWord(weights);
  return (col / group * layout.step_rows() + row) * group + col % group;
}

// In a 2:4 tile, `WeightSlot` counts only the columns that are stored.
inline constexpr int kKeptCols = 4;
inline constexpr size_t kPickBytes = kWordsInVector * sizeof(uint32_t);

// Where a 2:4 tile has the two bits that place a weight among its four columns.
// Taken as a vector of inputs, the picks line up with each vector of weights,
// and the picks of the next vector lie two bits higher.
constexpr int PickBit(ElementType weights, int row, int kept_col) {
  const int slot =
      WeightSlot(LayoutOf(TileFormat::k2of4, weights), weights, row, kept_col);
  const int in_word = InputsInWord(weights);
  const int in_vector = kWordsInVector * in_word;
  return slot % in_vector * (32 / in_word) + slot / in_vector * 2;
}

// A pick names one of a window's inputs, or in a narrow window of integers one
// byte of them. It lies in the element that it fills, beside the picks of the
// next windows.
struct WindowPicks {
  int element_bytes;
  int bits;

  constexpr int windows_in_vector() const { return 8 * element_bytes / bits; }
};

constexpr WindowPicks PicksOf(TileFormat format, ElementType weights) {
  if (!IsInteger(weights)) return {4, 4};
  if (format == TileFormat::kWindow) return {1, 4};
  return weights == ElementType::kInt8 ? WindowPicks{1, 6} : WindowPicks{2, 5};
}

// Picking among eight floats takes some CPUs twice as long as loading a window,
// so every fourth one reaches only four.
constexpr bool IsHalfWindow(TileFormat format, ElementType weights,
                            int window) {
  return format == TileFormat::kWindow && !IsInteger(weights) &&
         window % 4 == 3;
}

// Where a step has the pick for the element at `byte` of a row's word.
constexpr int WindowPickBit(TileFormat format, ElementType weights, int window,
                            int row, int byte) {
  const WindowPicks picks = PicksOf(format, weights);
  const int vector = window / picks.windows_in_vector();
  return (vector * LayoutOf(format, weights).height + row) * 32 + byte * 8 +
         window % picks.windows_in_vector() * picks.bits;
}

// What a step has before its weights.
constexpr size_t PickBytesOf(TileFormat format, ElementType weights) {
  if (!IsWindow(format)) return format == TileFormat::k2of4 ? kPickBytes : 0;
  const TileLayout layout = LayoutOf(format, weights);
  return sizeof(uint32_t) * layout.height * layout.depth /
         PicksOf(format, weights).windows_in_vector();
}

constexpr size_t StepBytes(TileFormat format, ElementType weights) {
  const TileLayout layout = LayoutOf(format, weights);
  const int cols = format == TileFormat::k2of4 ? kKeptCols
                   : IsWindow(format) ? layout.depth * InputsInWord(weights)
                                      : layout.step_cols();
  return PickBytesOf(format, weights) +
         SizeOf(weights) * layout.step_rows() * cols;
}

// Kernels may load a step's indices early, and so this far past the last strip.
inline constexpr int kSpareIndices = 32;

// Consecutive strips of one format.
struct Strips {
  int count = 0;
  int first_slot = 0;
  const void* weights = nullptr;  // Aligned to 64 bytes.
  const void* indices = nullptr;  // uint16_t, or uint32_t in a large matrix.
  // For int8, by slot: what cancels the offset of the inputs in each row's sum.
  const int32_t* corrections = nullptr;
};

}  // namespace sparse_matmul::internal

#endif  // NUMERICS_KERNELS_TILES_H_
