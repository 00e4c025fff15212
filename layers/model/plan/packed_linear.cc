#include "layers/model/plan/packed_linear.h"

#include <algorithm>
#include <cstddef>
#include <utility>

#include "layers/model/run/rows.h"
#include "layers/tiling.h"

namespace sparse_matmul::internal {
namespace {

// Panels take this many integer columns at a time, which fills their tiles.
constexpr int kPanelColumns = 48;

// Such as the head of a recurrent model, for which tiles are mostly overhead.
bool IsOneRow(const BlockCsr& weights) {
  constexpr int kLongest = 128;
  if (weights.rows != 1 || weights.type != ElementType::kFloat32 ||
      weights.cols <= kThinCols || weights.cols > kLongest)
    return false;
  const AlignedVector<float> row = FloatColumns(weights, {});
  return std::find(row.begin(), row.end(), 0.0F) == row.end();
}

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
                           bool relu, const KernelTable& kernels, PackFor use,
                           int positions, bool shared_input)
    : linear_(linear),
      kernels_(kernels),
      shared_input_(shared_input),
      is_one_row_(IsOneRow(weights())) {
  const bool kernels_suffice = !IsUnpacked() && linear.matrix.diagonal.empty();
  const bool halves = linear.matrix.input_type == InputType::kHalves;
  if (halves || positions > 1) use = PackFor::kBatches;
  kernel_relu_ = relu && kernels_suffice && !halves;
  later_relu_ = relu && !kernel_relu_;
  needs_finish_ = !kernels_suffice || later_relu_;
  if (!IsThin() && !linear.matrix.row_scales.empty())
    scaler_.emplace(linear.matrix, kernels);
  if (IsUnpacked() || scaler_.has_value()) columns_ = {0, weights().cols};
  row_groups_.reserve(row_groups.size());
  for (const std::vector<Range>& ranges : row_groups)
    row_groups_.push_back(MakeRowGroup(ranges, use, positions));
  if (shared_input) columns_ = {0, scaler_->floats_when_shared()};
}

PackedLinear::RowGroup PackedLinear::MakeRowGroup(
    const std::vector<Range>& ranges, PackFor use, int positions) {
  const Matrix& whole = linear_.matrix;
  int count = 0;
  for (const Range rows : ranges) count += rows.size();
  const bool all = count == whole.weights.rows;
  std::optional<BlockCsr> changed;
  if (!all) changed = StackRows(whole.weights, ranges);
  // Several positions wait for the multipliers, and not for the weights.
  if (positions > 1 && whole.weights.type == ElementType::kInt8x16 &&
      !kernels_.splits_int8x16_inputs())
    changed = Widened(all ? whole.weights : *changed);
  const BlockCsr& matrix = changed.has_value() ? *changed : whole.weights;
  std::vector<float> bias = Stack(linear_.bias, ranges);
  if (HasHalves()) {
    for (float& half : bias) half /= 2;  // Both columns start from it.
  }
  const std::vector<float> row_scales = Stack(whole.row_scales, ranges);
  RowGroup row_group;
  row_group.rows = matrix.rows;

  if (IsUnpacked()) {
    row_group.thin_columns = FloatColumns(matrix, row_scales);
    row_group.bias.assign(bias.begin(), bias.end());
  } else {
    TilingHints hints = TilingHintsFor(kernels_, matrix.type);
    hints.for_batches = use == PackFor::kBatches;
    std::vector<Lane> lanes = TileRows(matrix, {0, matrix.rows}, hints);
    Read(ColumnsOfLanes(matrix, lanes));
    if (DensePanels::Pay(matrix, lanes, HasHalves() ? 2 * positions : positions,
                         kernels_)) {
      row_group.panels.emplace(matrix, bias, row_scales, kernels_);
    } else {
      row_group.packed =
          PackedRows(matrix, {0, matrix.rows}, std::move(lanes), kernels_, use);
      row_group.bias = row_group.packed.BySlot(bias);
      if (scaler_.has_value())
        row_group.row_scales = row_group.packed.BySlot(row_scales);
    }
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
  if (row_groups_[0].panels.has_value() && !HasHalves())
    return std::min(kPanelColumns, linear_.positions) *
           scaler_->size_in_bytes();
  return kMaxColumns * (scaler_->bytes_for_input() +
                        (HasHalves() ? weights().rows * sizeof(float) : 0));
}

bool PackedLinear::can_skip_zeros() const {
  // A zero becomes another integer with a column offset, or as int8 on x86.
  return row_groups_[0].panels.has_value() && !HasHalves() &&
         weights().type != ElementType::kInt8 &&
         linear_.matrix.column_offsets.empty();
}

void PackedLinear::Multiply(const float* input, ptrdiff_t input_stride,
                            int columns, Range cols, float* output,
                            ptrdiff_t output_stride, uint8_t* scratch,
                            Sweep sweep) const {
  const RowGroup& rows = row_groups_[0];
  if (rows.panels.has_value() && !HasHalves()) {
    MultiplyPanels(*rows.panels,
                   {input, input_stride, columns, nullptr, output,
                    output_stride, kernel_relu_},
                   cols, scratch);
  } else if (!IsUnpacked()) {
    for (ptrdiff_t first = 0; first < columns; first += kMaxColumns) {
      Call call;
      SetInput(input + first * input_stride, input_stride,
               std::min(columns - static_cast<int>(first), kMaxColumns),
               scratch, call);
      Multiply(0, call, output + first * output_stride, output_stride, sweep);
    }
    return;
  }
  if (!needs_finish_) return;
  Finish(rows, {input, false, static_cast<int>(input_stride)},
         {rows.rows, columns, output_stride}, output);
}

template <typename Operands>
void PackedLinear::RoundInputs(const float* input, ptrdiff_t stride,
                               int columns, uint8_t* scratch,
                               Operands& operands, float* steps) const {
  operands.column_scales = steps;
  if (!shared_input_) {
    operands.input = scratch;
    operands.input_stride = scaler_->size();
    return scaler_->Scale(input, stride, columns, scratch,
                          scaler_->bytes_for_input(), steps);
  }
  operands.input = input;
  operands.input_stride = stride * scaler_->integers_in_float();
  for (ptrdiff_t c = 0; c < columns; ++c)
    steps[c] = input[c * stride + columns_.end - 1];
}

void PackedLinear::MultiplyPanels(const DensePanels& panels,
                                  PanelOperands operands, Range cols,
                                  uint8_t* scratch) const {
  if (!scaler_.has_value()) return panels.Multiply(operands, cols);
  const PanelOperands whole = operands;
  float scales[kPanelColumns];
  for (int first = 0; first < whole.columns; first += kPanelColumns) {
    operands.columns = std::min(whole.columns - first, kPanelColumns);
    operands.output = whole.output + first * whole.output_stride;
    RoundInputs(
        static_cast<const float*>(whole.input) + first * whole.input_stride,
        whole.input_stride, operands.columns, scratch, operands, scales);
    panels.Multiply(operands, cols);
  }
}

void PackedLinear::SetInput(const float* input, ptrdiff_t stride, int columns,
                            uint8_t* scratch, Call& call) const {
  call.input = input;
  call.input_stride = stride;
  call.columns = columns;
  ProductOperands& operands = call.operands;
  operands.relu = kernel_relu_;
  operands.input = input;
  operands.input_stride = stride;
  if (!scaler_.has_value()) return;
  RoundInputs(input, stride, columns, scratch, operands, call.column_scales);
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
  if (!needs_finish_) return;
  Finish(rows, {call.input, false, static_cast<int>(call.input_stride)},
         {rows.rows, call.columns, stride}, output);
}

void PackedLinear::MultiplyHalves(const RowGroup& rows, const Call& call,
                                  Sweep sweep) const {
  constexpr int kMostInputs = kMaxColumns / 2;
  const ProductOperands& whole = call.operands;
  const BinaryKernel add =
      kernels_.binary[static_cast<int>(BinaryFunction::kAdd)];
  float scales[kMaxColumns];
  ProductOperands halves = whole;
  halves.column_scales = scales;
  halves.output = call.halves;
  halves.output_stride = rows.rows;
  for (ptrdiff_t first = 0; first < call.columns; first += kMostInputs) {
    const auto count = std::min<ptrdiff_t>(call.columns - first, kMostInputs);
    halves.input = static_cast<const int16_t*>(whole.input) +
                   2 * first * whole.input_stride;
    for (ptrdiff_t c = 0; c < count; ++c) {
      const float unit = whole.column_scales[first + c];
      scales[2 * c] = unit;
      scales[2 * c + 1] = unit / scaler_->low_steps();
    }
    const auto columns = static_cast<int>(2 * count);
    if (rows.panels.has_value()) {
      rows.panels->Multiply({halves.input, halves.input_stride, columns, scales,
                             call.halves, rows.rows},
                            {0, weights().cols});
    } else {
      rows.packed.Multiply(halves, columns, sweep);
    }
    for (ptrdiff_t c = 0; c < count; ++c) {
      const float* high = call.halves + 2 * c * rows.rows;
      add({high}, {high + rows.rows}, {rows.rows},
          static_cast<float*>(whole.output) +
              (first + c) * whole.output_stride);
    }
  }
}

void PackedLinear::Finish(const RowGroup& row_group, BinaryOperand input,
                          Extent extent, float* output) const {
  if (IsThin()) {
    kernels_.add_columns(row_group.thin_columns.data(), weights().cols,
                         row_group.bias.data(), input, extent, output);
  } else if (is_one_row_) {
    kernels_.dot(row_group.thin_columns.data(), row_group.bias[0], input,
                 {weights().cols, extent.rows, extent.stride}, output);
  }
  for (const auto& [row, cols, place] : row_group.diagonal) {
    for (ptrdiff_t c = 0; c < extent.rows; ++c) {
      kernels_.add_products(&linear_.matrix.diagonal[row],
                            input.values + c * input.stride + cols.begin,
                            cols.size(), output + c * extent.stride + place);
    }
  }
  if (later_relu_) {
    MapRows(kernels_, {UnaryFunction::kRelu}, output, extent.stride, extent,
            output);
  }
}

}  // namespace sparse_matmul::internal
