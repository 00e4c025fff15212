#include "layers/model/plan/packed_cell.h"

#include <algorithm>
#include <cstring>

#include "layers/model/plan/packed_linear.h"

namespace sparse_matmul::internal {
namespace {

// Cuts `part` at each multiple of a vector, where dense blocks most likely
// start.
std::vector<Range> CutIntoGroups(Range part) {
  std::vector<Range> groups;
  for (int begin = part.begin; begin < part.end; begin = groups.back().end) {
    groups.push_back(
        {begin,
         std::min((begin / kWordsInVector + 1) * kWordsInVector, part.end)});
  }
  return groups;
}

// Whole steps of the kernel that cover the blocks of `group` in every gate.
// They start before zero if the matrix is too narrow.
Range ColumnsOf(const BlockCsr& matrix, int units, Range group) {
  Range cols = {matrix.cols, 0};
  for (int top = 0; top < matrix.rows; top += units) {
    for (int row = top + group.begin; row < top + group.end; ++row) {
      const int begin = matrix.row_starts[row / matrix.block.height];
      const int end = matrix.row_starts[row / matrix.block.height + 1];
      if (begin == end) continue;
      cols = {
          std::min(cols.begin, matrix.block_cols[begin] * matrix.block.width),
          std::max(cols.end,
                   (matrix.block_cols[end - 1] + 1) * matrix.block.width)};
    }
  }
  cols.end = std::min(cols.end, matrix.cols);
  if (cols.size() <= 0) return {};
  const int size =
      DivideRoundingUp(cols.size(), kFusedCellCols) * kFusedCellCols;
  const int begin = std::min(cols.begin, matrix.cols - size);
  return {begin, begin + size};
}

}  // namespace

bool CanFuse(const Matrix& recurrent, int units) {
  const BlockCsr& matrix = recurrent.weights;
  if (matrix.type == ElementType::kInt8 || !recurrent.diagonal.empty() ||
      recurrent.input_type != InputType::kAsWeights || matrix.cols <= kThinCols)
    return false;
  size_t covered = 0;
  for (const Range group : CutIntoGroups({0, units})) {
    const Range cols = ColumnsOf(matrix, units, group);
    if (cols.begin < 0) return false;
    covered +=
        static_cast<size_t>(cols.size()) * group.size() * (matrix.rows / units);
  }
  // Sparser blocks are faster by themselves, unless there are very few.
  constexpr size_t kFewWeights = 1024;
  return covered <= kFewWeights ||
         4 * covered <= 5 * matrix.block_cols.size() * matrix.block.area();
}

PackedCell::PackedCell(const Linear& recurrent, const Linear* thin, int units,
                       Range part, const KernelTable& kernels)
    : recurrent_(recurrent), units_(units) {
  const FusedCellKernels& choice =
      kernels.fused_cells[static_cast<int>(weights().type)];
  kernel_ = weights().rows == 3 * units ? choice.gru : choice.lstm;
  const std::vector<float>& scales = recurrent.matrix.row_scales;
  if (!scales.empty()) {
    scaler_.emplace(recurrent.matrix, kernels);
    columns_ = {0, weights().cols};
  }
  AlignedVector<float> thin_columns;
  if (thin != nullptr) {
    thin_columns = FloatColumns(thin->matrix.weights, thin->matrix.row_scales);
    thin_cols_ = thin->matrix.weights.cols;
    thin_bias_ = std::any_of(thin->bias.begin(), thin->bias.end(),
                             [](float bias) { return bias != 0; });
  }
  for (const Range group : CutIntoGroups(part)) {
    const Range cols = ColumnsOf(weights(), units, group);
    columns_ = Hull(columns_, cols);
    groups_.push_back({group.begin - part.begin, group.size(), cols.begin,
                       cols.size(), static_cast<ptrdiff_t>(bytes_.size())});
    AppendWeights(group, cols, kernels.cells_by_column);
    if (!scales.empty())
      AppendFloats(group, [&](int row) { return scales[row]; });
    AppendFloats(group, [&](int row) { return recurrent.bias[row]; });
    if (thin_bias_)
      AppendFloats(group, [&](int row) { return thin->bias[row]; });
    for (size_t col = 0; col < static_cast<size_t>(thin_cols_); ++col)
      AppendFloats(group, [&](int row) {
        return thin_columns[col * weights().rows + row];
      });
  }
  bytes_.shrink_to_fit();
}

void PackedCell::AppendWeights(Range units, Range cols, bool by_column) {
  const size_t size = SizeOf(weights().type);
  const size_t gates = weights().rows / units_;
  const int in_word = by_column ? 1 : InputsInWord(weights().type);
  const size_t first = bytes_.size();
  bytes_.resize(first + cols.size() * gates * kWordsInVector * size);
  for (size_t gate = 0; gate < gates; ++gate) {
    for (int i = 0; i < units.size(); ++i) {
      const int row = static_cast<int>(gate) * units_ + units.begin + i;
      ForEachInRow(weights(), row, [&](int col, const uint8_t* element) {
        col -= cols.begin;
        const size_t word = (col / in_word * gates + gate) * kWordsInVector + i;
        std::memcpy(&bytes_[first + (word * in_word + col % in_word) * size],
                    element, size);
      });
    }
  }
}

template <typename Function>
void PackedCell::AppendFloats(Range units, Function value) {
  for (int top = 0; top < weights().rows; top += units_) {
    float vector[kWordsInVector] = {};
    for (int i = 0; i < units.size(); ++i)
      vector[i] = value(top + units.begin + i);
    bytes_.resize(bytes_.size() + sizeof(vector));
    std::memcpy(&bytes_[bytes_.size() - sizeof(vector)], vector,
                sizeof(vector));
  }
}

void PackedCell::Run(const CellOperands& cell, const float* input,
                     const float* thin_input, uint8_t* scratch,
                     Sweep sweep) const {
  const bool forwards = sweep == Sweep::kForwards;
  float thin_inputs[1 + kThinCols] = {1};
  for (int c = 0; c < thin_cols_; ++c) thin_inputs[1 + c] = thin_input[c];
  FusedCellOperands operands{cell,
                             forwards ? &groups_.front() : &groups_.back(),
                             static_cast<int>(groups_.size()),
                             forwards ? 1 : -1,
                             bytes_.data(),
                             input,
                             1,
                             thin_inputs + (thin_bias_ ? 0 : 1),
                             thin_cols_ + (thin_bias_ ? 1 : 0)};
  if (scaler_.has_value()) {
    operands.input = scratch;
    operands.input_scale = scaler_->Scale(input, scratch);
  }
  kernel_(operands);
}

}  // namespace sparse_matmul::internal
