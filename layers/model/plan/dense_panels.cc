#include "layers/model/plan/dense_panels.h"

#include <algorithm>
#include <cstring>

#include "layers/fill_tiles.h"

namespace sparse_matmul::internal {
namespace {

PanelKernel KernelFor(const BlockCsr& matrix, const KernelTable& kernels) {
  return kernels.panels[static_cast<int>(matrix.type)];
}

// Calls `visit(row, col, element)` for each weight that is not zero.
template <typename Visitor>
void ForEachWeight(const BlockCsr& matrix, Range rows, Visitor visit) {
  const size_t size = SizeOf(matrix.type);
  constexpr uint8_t kZero[sizeof(float)] = {};
  for (int row = rows.begin; row < rows.end; ++row) {
    ForEachInRow(matrix, row, [&](int col, const uint8_t* element) {
      if (std::memcmp(element, kZero, size) != 0) visit(row, col, element);
    });
  }
}

}  // namespace

std::vector<DensePanels::Panel> DensePanels::Cut(const BlockCsr& matrix,
                                                 const PanelKernel& kernel) {
  const int half = kernel.words / 2;
  const int halves = DivideRoundingUp(matrix.rows, half);
  const int paired = kernel.pairs && halves % 2 == 1 && matrix.cols % 2 == 0
                         ? std::min(halves, 3)
                         : 0;
  std::vector<Panel> panels;
  int top = 0;
  const auto add = [&](int padded_rows, int step_cols) {
    const Range rows = {top, std::min(top + padded_rows, matrix.rows)};
    Range cols;
    ForEachWeight(matrix, rows, [&](int /*row*/, int col, const uint8_t*) {
      const int begin = col - col % step_cols;
      cols = Hull(cols, {begin, begin + step_cols});
    });
    panels.push_back({rows, cols, step_cols, padded_rows});
    top = rows.end;
  };
  for (int left = (halves - paired + 1) / 2; left > 0;) {
    const int vectors =
        DivideRoundingUp(left, DivideRoundingUp(left, kernel.most_vectors));
    add(vectors * kernel.words, InputsInWord(matrix.type));
    left -= vectors;
  }
  if (paired > 0) add(paired * half, 2);
  return panels;
}

bool DensePanels::Pay(const BlockCsr& matrix, const std::vector<Lane>& lanes,
                      int columns, const KernelTable& kernels) {
  // Tiles are costed for one column, and take about this share in a batch.
  constexpr double kShareInBatch = 0.7;
  constexpr double kCyclesToStart = 10;
  constexpr double kNearlyDense = 0.7;
  const PanelKernel kernel = KernelFor(matrix, kernels);
  const int least = kernel.words > kWordsInVector ? 2 : 3;
  if (kernel.run == nullptr || columns < least) return false;
  double covered = 0;
  for (const Panel& panel : Cut(matrix, kernel))
    covered += 1.0 * panel.padded_rows * panel.cols.size();
  double weights = 0;
  ForEachWeight(matrix, {0, matrix.rows},
                [&](int /*row*/, int /*col*/, const uint8_t*) { ++weights; });
  double cycles = kCyclesToStart;
  for (const Lane& lane : lanes)
    cycles += kShareInBatch * Cost(lane, matrix.type);
  // Two vectors are multiplied in each cycle.
  return weights >= kNearlyDense * covered ||
         covered <= cycles * 2 * kernel.words * InputsInWord(matrix.type);
}

DensePanels::DensePanels(const BlockCsr& matrix, const std::vector<float>& bias,
                         const std::vector<float>& row_scales,
                         const KernelTable& kernels)
    : kernel_(KernelFor(matrix, kernels)),
      element_bytes_(SizeOf(matrix.type)),
      panels_(Cut(matrix, kernel_)),
      bias_(bias.begin(), bias.end()),
      row_scales_(row_scales.begin(), row_scales.end()) {
  bias_.resize(matrix.rows + kernel_.words);
  row_scales_.resize(bias_.size());
  if (matrix.type == ElementType::kInt8) {
    corrections_.resize(bias_.size());
    for (int row = 0; row < matrix.rows; ++row)
      corrections_[row] = OffsetCorrection(matrix, row, kernels);
  }
  size_t bytes = 0;
  for (Panel& panel : panels_) {
    panel.offset = bytes;
    bytes += element_bytes_ * panel.padded_rows * panel.cols.size();
  }
  weights_.resize(bytes);
  for (const Panel& panel : panels_) {
    const size_t step_cols = panel.step_cols;
    ForEachWeight(matrix, panel.rows, [&](int row, int col, const uint8_t* at) {
      const size_t step = (col - panel.cols.begin) / step_cols;
      const size_t slot =
          (step * panel.padded_rows + row - panel.rows.begin) * step_cols +
          col % step_cols;
      std::memcpy(&weights_[panel.offset + slot * element_bytes_], at,
                  element_bytes_);
    });
  }
}

void DensePanels::Multiply(const PanelOperands& whole, Range cols) const {
  PanelOperands operands = whole;
  for (const Panel& panel : panels_) {
    const int whole_steps = -panel.step_cols;
    const int begin =
        std::clamp(cols.begin & whole_steps, panel.cols.begin, panel.cols.end);
    const int end = std::clamp((cols.end + panel.step_cols - 1) & whole_steps,
                               begin, panel.cols.end);
    operands.weights =
        weights_.data() + panel.offset +
        element_bytes_ * panel.padded_rows * (begin - panel.cols.begin);
    operands.rows = panel.rows.size();
    operands.step_cols = panel.step_cols;
    operands.steps = (end - begin) >> (panel.step_cols / 2);
    operands.bias = &bias_[panel.rows.begin];
    operands.row_scales = &row_scales_[panel.rows.begin];
    operands.input =
        static_cast<const uint8_t*>(whole.input) + begin * element_bytes_;
    if (!corrections_.empty())
      operands.corrections = &corrections_[panel.rows.begin];
    operands.output = whole.output + panel.rows.begin;
    kernel_.run(operands);
  }
}

}  // namespace sparse_matmul::internal
