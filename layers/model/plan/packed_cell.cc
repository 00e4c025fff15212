#include "layers/model/plan/packed_cell.h"

#include <algorithm>
#include <cstring>
#include <limits>

#include "layers/fill_tiles.h"
#include "layers/model/plan/packed_linear.h"
#include "layers/two_four.h"

namespace sparse_matmul::internal {
namespace {

// Cuts `part` at each multiple of `size`, where dense blocks most likely start.
std::vector<Range> CutIntoGroups(Range part, int size) {
  std::vector<Range> groups;
  for (int begin = part.begin; begin < part.end; begin = groups.back().end) {
    groups.push_back({begin, std::min((begin / size + 1) * size, part.end)});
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

// Whether the kernels can read these columns. In int8, pairs must stay pairs.
bool CanRead(const BlockCsr& matrix, Range cols) {
  return cols.begin >= 0 &&
         (matrix.type != ElementType::kInt8 || cols.begin % 2 == 0);
}

bool HasSaturatingPair(const BlockCsr& matrix) {
  bool found = false;
  for (int row = 0; row < matrix.rows && !found; ++row) {
    const uint8_t* last = nullptr;
    int last_col = -1;
    ForEachInRow(matrix, row, [&](int col, const uint8_t* element) {
      found |= col % 2 == 1 && last_col == col - 1 &&
               PairSaturates(matrix.type, last, element);
      last = element;
      last_col = col;
    });
  }
  return found;
}

// The weights that groups of `size` units would multiply in one gate.
size_t WorkInGroups(const BlockCsr& matrix, int units, Range part, int size) {
  size_t work = 0;
  for (const Range group : CutIntoGroups(part, size)) {
    const Range cols = ColumnsOf(matrix, units, group);
    if (!CanRead(matrix, cols)) return std::numeric_limits<size_t>::max();
    work += static_cast<size_t>(cols.size()) * size;
  }
  return work;
}

// Null if the ISA has none for this type.
const FusedCellKernels& ChooseKernels(const BlockCsr& matrix, int units,
                                      Range part, const KernelTable& kernels) {
  const FusedCellKernels& wide =
      kernels.wide_cells[static_cast<int>(matrix.type)];
  const size_t work = WorkInGroups(matrix, units, part, kWordsInVector);
  return wide.gru != nullptr && WorkInGroups(matrix, units, part, wide.units) <=
                                    work + work / 8
             ? wide
             : kernels.fused_cells[static_cast<int>(matrix.type)];
}

}  // namespace

bool CanFuse(const Matrix& recurrent, int units, const KernelTable& kernels) {
  const BlockCsr& matrix = recurrent.weights;
  if (!recurrent.diagonal.empty() ||
      recurrent.input_type != InputType::kAsWeights || matrix.cols <= kThinCols)
    return false;
  if (matrix.type == ElementType::kInt8 &&
      (kernels.fused_cells[static_cast<int>(matrix.type)].gru == nullptr ||
       matrix.block.width % 2 != 0 || HasSaturatingPair(matrix)))
    return false;
  // A fused cell would be widened, which costs long rows more than it saves.
  constexpr int kLongRow = 32;
  if (matrix.type == ElementType::kInt8x16 && kernels.splits_int8x16_inputs() &&
      matrix.cols >= kLongRow)
    return false;
  uint64_t covered = 0;
  for (const Range group : CutIntoGroups({0, units}, kWordsInVector)) {
    const Range cols = ColumnsOf(matrix, units, group);
    if (!CanRead(matrix, cols)) return false;
    covered += static_cast<uint64_t>(cols.size()) * group.size() *
               (matrix.rows / units);
  }
  // Sparser blocks are faster by themselves, unless there are very few.
  constexpr size_t kFewWeights = 1024;
  return covered <= kFewWeights || 4 * covered <= uint64_t{5} *
                                                      matrix.block_cols.size() *
                                                      matrix.block.area();
}

PackedCell::PackedCell(const Linear& recurrent, const Linear* thin, int units,
                       Range part, const KernelTable& kernels)
    : recurrent_(recurrent), units_(units) {
  FusedCellKernels choice = ChooseKernels(weights(), units, part, kernels);
  std::optional<BlockCsr> widened;
  if (choice.gru == nullptr) {
    widened = Widened(weights());
    choice = ChooseKernels(*widened, units, part, kernels);
  }
  group_units_ = choice.units;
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
  for (const Range group : CutIntoGroups(part, group_units_)) {
    const Range cols = ColumnsOf(weights(), units, group);
    columns_ = Hull(columns_, cols);
    groups_.push_back({group.begin - part.begin, group.size(), cols.begin,
                       cols.size(), static_cast<ptrdiff_t>(bytes_.size())});
    AppendWeights(widened.has_value() ? *widened : weights(), group, cols,
                  kernels.cells_by_column);
    if (weights().type == ElementType::kInt8) {
      AppendWords(group, [&](int row) {
        return OffsetCorrection(weights(), row, kernels);
      });
    }
    if (!scales.empty())
      AppendWords(group, [&](int row) { return scales[row]; });
    AppendWords(group, [&](int row) { return recurrent.bias[row]; });
    if (thin_bias_)
      AppendWords(group, [&](int row) { return thin->bias[row]; });
    for (size_t col = 0; col < static_cast<size_t>(thin_cols_); ++col)
      AppendWords(group, [&](int row) {
        return thin_columns[col * weights().rows + row];
      });
  }
  bytes_.shrink_to_fit();
}

void PackedCell::AppendWeights(const BlockCsr& matrix, Range units, Range cols,
                               bool by_column) {
  const size_t size = SizeOf(matrix.type);
  const size_t gates = weights().rows / units_;
  const int in_word = by_column ? 1 : InputsInWord(weights().type);
  const size_t first = bytes_.size();
  bytes_.resize(first + cols.size() * gates * group_units_ * size);
  for (size_t gate = 0; gate < gates; ++gate) {
    for (int i = 0; i < units.size(); ++i) {
      const int row = static_cast<int>(gate) * units_ + units.begin + i;
      ForEachInRow(matrix, row, [&](int col, const uint8_t* element) {
        col -= cols.begin;
        const size_t word = (col / in_word * gates + gate) * group_units_ + i;
        std::memcpy(&bytes_[first + (word * in_word + col % in_word) * size],
                    element, size);
      });
    }
  }
}

template <typename Function>
void PackedCell::AppendWords(Range units, Function value) {
  for (int top = 0; top < weights().rows; top += units_) {
    const size_t first = bytes_.size();
    bytes_.resize(first + group_units_ * sizeof(float));
    for (int i = 0; i < units.size(); ++i) {
      const auto word = value(top + units.begin + i);
      static_assert(sizeof(word) == sizeof(float));
      std::memcpy(&bytes_[first + i * sizeof(word)], &word, sizeof(word));
    }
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
