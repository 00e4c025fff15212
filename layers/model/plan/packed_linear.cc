#include "layers/model/plan/packed_linear.h"

#include <algorithm>
#include <cstddef>
#include <utility>

#include "layers/tiling.h"

namespace sparse_matmul::internal {
namespace {

// The values of `ranges` end to end, or none if there are none.
std::vector<float> Stack(const std::vector<float>& by_row,
                         const std::vector<Range>& ranges) {
  std::vector<float> stacked;
  if (by_row.empty()) return stacked;
  for (const auto [begin, end] : ranges)
    stacked.insert(stacked.end(), by_row.begin() + begin, by_row.begin() + end);
  return stacked;
}

}  // namespace

AlignedVector<float> FloatColumns(const BlockCsr& weights,
                                  const std::vector<float>& row_scales) {
  const size_t rows = weights.rows;
  AlignedVector<float> columns(rows * weights.cols);
  for (int row = 0; row < weights.rows; ++row) {
    ForEachInRow(weights, row, [&](int col, const uint8_t* element) {
      float& weight = columns[col * rows + row];
      ToFloats({weights.type}, element, 1, &weight);
      if (!row_scales.empty()) weight *= row_scales[row];
    });
  }
  return columns;
}

PackedLinear::PackedLinear(const Linear& linear,
                           const std::vector<std::vector<Range>>& row_groups,
                           std::optional<Unary> activation,
                           const KernelTable& kernels, PackFor use)
    : linear_(linear), kernels_(kernels), activation_(activation) {
  const bool kernels_suffice = !IsThin() && linear.matrix.diagonal.empty();
  const bool halves = linear.matrix.input_type == InputType::kHalves;
  if (halves) use = PackFor::kBatches;
  relu_ = kernels_suffice && !halves && activation.has_value() &&
          activation->function == UnaryFunction::kRelu;
  if (relu_) activation_.reset();
  needs_finish_ = !kernels_suffice || activation_.has_value();
  if (!IsThin() && !linear.matrix.row_scales.empty())
    scaler_.emplace(linear.matrix, kernels);
  if (IsThin() || scaler_.has_value()) columns_ = {0, weights().cols};
  row_groups_.reserve(row_groups.size());
  for (const std::vector<Range>& ranges : row_groups)
    row_groups_.push_back(MakeRowGroup(ranges, use));
}

PackedLinear::RowGroup PackedLinear::MakeRowGroup(
    const std::vector<Range>& ranges, PackFor use) {
  const Matrix& whole = linear_.matrix;
  int count = 0;
  for (const Range rows : ranges) count += rows.size();
  const bool all = count == whole.weights.rows;
  const BlockCsr some = all ? BlockCsr() : StackRows(whole.weights, ranges);
  const BlockCsr& matrix = all ? whole.weights : some;
  std::vector<float> bias = Stack(linear_.bias, ranges);
  if (HasHalves()) {
    for (float& half : bias) half /= 2;  // Both columns start from it.
  }
  const std::vector<float> row_scales = Stack(whole.row_scales, ranges);
  RowGroup row_group;
  row_group.rows = matrix.rows;

  if (IsThin()) {
    row_group.thin_columns = FloatColumns(matrix, row_scales);
    row_group.bias.assign(bias.begin(), bias.end());
  } else {
    std::vector<Lane> lanes =
        TileRows(matrix, {0, matrix.rows}, kernels_.least_two_four_bytes);
    for (const Lane& lane : lanes) {
      if (lane.tiles.empty()) continue;
      const int width = LayoutOf(lane.format, matrix.type).width;
      Read(ColumnsOfTile(lane.tiles.front(), width, matrix.cols));
      Read(ColumnsOfTile(lane.tiles.back(), width, matrix.cols));
    }
    row_group.packed =
        PackedRows(matrix, {0, matrix.rows}, std::move(lanes), kernels_, use);
    row_group.bias = row_group.packed.BySlot(bias);
    if (scaler_.has_value())
      row_group.row_scales = row_group.packed.BySlot(row_scales);
  }

  int place = 0;
  for (const Range rows : ranges) {
    for (int row = rows.begin; row < rows.end && !whole.diagonal.empty();) {
      const int col = row % matrix.cols;
      const Range cols = {col, std::min(col + rows.end - row, matrix.cols)};
      row_group.diagonal.push_back({row, cols, place});
      Read(cols);
      row += cols.size();
      place += cols.size();
    }
  }
  return row_group;
}

size_t PackedLinear::scratch_bytes() const {
  if (!scaler_.has_value()) return 0;
  return kMaxColumns * (scaler_->bytes_for_input() +
                        (HasHalves() ? weights().rows * sizeof(float) : 0));
}

void PackedLinear::SetInput(const float* input, ptrdiff_t stride, int columns,
                            uint8_t* scratch, Call& call) const {
  call.input = input;
  call.input_stride = stride;
  call.columns = columns;
  ProductOperands& operands = call.operands;
  operands.relu = relu_;
  operands.input = input;
  operands.input_stride = stride;
  if (!scaler_.has_value()) return;
  operands.input = scratch;
  operands.input_stride = scaler_->size();
  for (int c = 0; c < columns; ++c) {
    operands.column_scales[c] = scaler_->Scale(
        input + c * stride, scratch + c * scaler_->bytes_for_input());
  }
  call.halves = reinterpret_cast<float*>(
      scratch + kMaxColumns * scaler_->bytes_for_input());
}

void PackedLinear::Multiply(int row_group, Call& call, float* output,
                            ptrdiff_t stride, Sweep sweep) const {
  const RowGroup& rows = row_groups_[row_group];
  ProductOperands& operands = call.operands;
  operands.initial = rows.bias.data();
  operands.row_scales =
      rows.row_scales.empty() ? nullptr : rows.row_scales.data();
  operands.output = output;
  operands.output_stride = stride;
  if (HasHalves()) {
    MultiplyHalves(rows, call, sweep);
  } else {
    rows.packed.Multiply(operands, call.columns, sweep);
  }
  for (int c = 0; needs_finish_ && c < call.columns; ++c)
    Finish(rows, call.input + c * call.input_stride, output + c * stride);
}

void PackedLinear::MultiplyHalves(const RowGroup& rows, const Call& call,
                                  Sweep sweep) const {
  constexpr int kMostInputs = kMaxColumns / 2;
  const ProductOperands& whole = call.operands;
  const BinaryKernel add =
      kernels_.binary[static_cast<int>(BinaryFunction::kAdd)];
  ProductOperands halves = whole;
  halves.output = call.halves;
  halves.output_stride = rows.rows;
  for (ptrdiff_t first = 0; first < call.columns; first += kMostInputs) {
    const auto count = std::min<ptrdiff_t>(call.columns - first, kMostInputs);
    halves.input = static_cast<const int16_t*>(whole.input) +
                   2 * first * whole.input_stride;
    for (ptrdiff_t c = 0; c < count; ++c) {
      const float unit = whole.column_scales[first + c];
      halves.column_scales[2 * c] = unit;
      halves.column_scales[2 * c + 1] = unit / scaler_->low_steps();
    }
    rows.packed.Multiply(halves, static_cast<int>(2 * count), sweep);
    for (ptrdiff_t c = 0; c < count; ++c) {
      const float* high = call.halves + 2 * c * rows.rows;
      add({high}, {high + rows.rows}, rows.rows,
          static_cast<float*>(whole.output) +
              (first + c) * whole.output_stride);
    }
  }
}

void PackedLinear::Finish(const RowGroup& row_group, const float* input,
                          float* output) const {
  if (IsThin()) {
    kernels_.add_columns(row_group.thin_columns.data(), input, weights().cols,
                         row_group.bias.data(), row_group.rows, output);
  }
  for (const auto& [row, cols, place] : row_group.diagonal) {
    kernels_.add_products(&linear_.matrix.diagonal[row], input + cols.begin,
                          cols.size(), output + place);
  }
  if (!activation_.has_value()) return;
  const auto [function, alpha, beta] = *activation_;
  kernels_.unary[static_cast<int>(function)](output, row_group.rows, alpha,
                                             beta, output);
}

}  // namespace sparse_matmul::internal
