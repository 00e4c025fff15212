#include "layers/model/graph/structure.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

#include "layers/files/little_endian.h"
#include "layers/two_four.h"

namespace sparse_matmul::internal {
namespace {

std::vector<float> ToDense(const BlockCsr& weights) {
  const size_t cols = weights.cols;
  std::vector<float> dense(weights.rows * cols);
  for (int row = 0; row < weights.rows; ++row) {
    ForEachInRow(weights, row, [&](int col, const uint8_t* element) {
      dense[row * cols + col] = LoadLittleEndian<float>(element);
    });
  }
  return dense;
}

BlockCsr ToBlocks(const std::vector<float>& dense, int cols,
                  std::optional<BlockShape> block) {
  const auto rows = static_cast<int>(dense.size() / cols);
  std::vector<uint8_t> mask(dense.size());
  std::transform(dense.begin(), dense.end(), mask.begin(),
                 [](float weight) { return weight != 0; });
  return ToBlockCsr(
      {ElementType::kFloat32, rows, cols, dense.data(), mask},
      block.has_value() ? *block : DetectBlockShape(rows, cols, mask));
}

// A matrix that is much sparser than half, or only one group wide, may fit the
// pattern by chance, and is better off in other blocks.
bool IsTwoFour(const BlockCsr& weights, const std::vector<float>& dense) {
  const size_t zeros = std::count(dense.begin(), dense.end(), 0.0F);
  if (weights.cols <= kTwoFour.width || 8 * zeros > 5 * dense.size())
    return false;
  for (int row = 0; row < weights.rows; ++row) {
    if (FindThirdWeight(weights, row).has_value()) return false;
  }
  return true;
}

// Leaves zeros in `dense` for the diagonal.
Matrix Split(std::vector<float>& dense, int cols,
             std::optional<BlockShape> block) {
  Matrix matrix;
  matrix.diagonal.resize(dense.size() / cols);
  for (size_t row = 0; row < matrix.diagonal.size(); ++row)
    matrix.diagonal[row] = std::exchange(dense[row * cols + row % cols], 0);
  matrix.weights = ToBlocks(dense, cols, block);
  return matrix;
}

}  // namespace

Matrix SplitDiagonal(const BlockCsr& weights, std::optional<BlockShape> block) {
  std::vector<float> dense = ToDense(weights);
  return Split(dense, weights.cols, block == kTwoFour ? std::nullopt : block);
}

Matrix FindStructure(const BlockCsr& weights, std::optional<BlockShape> block) {
  const bool to_be_two_four = block == kTwoFour;
  if (to_be_two_four) block.reset();
  std::vector<float> dense = ToDense(weights);
  Matrix whole;
  const bool two_four = !block.has_value() && IsTwoFour(weights, dense);
  whole.weights = ToBlocks(dense, weights.cols, two_four ? kTwoFour : block);
  if (two_four || !HasDiagonal(weights)) return whole;

  Matrix split = Split(dense, weights.cols, block);
  if (!block.has_value() && IsTwoFour(split.weights, dense)) {
    split.weights = ToBlocks(dense, weights.cols, kTwoFour);
  } else if (to_be_two_four) {
    return whole;
  }
  // Among single weights, or alone, a diagonal is like any other pattern.
  const bool beside_blocks =
      split.weights.block.area() > 1 && !split.weights.block_cols.empty();
  const size_t split_bytes =
      split.weights.bytes() + split.diagonal.size() * sizeof(float);
  if (beside_blocks && split_bytes < whole.weights.bytes()) return split;
  return whole;
}

}  // namespace sparse_matmul::internal
