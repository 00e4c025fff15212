#include "tools/cli/range_meter.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "layers/model/plan/packed_linear.h"
#include "numerics/kernels/kernel_table.h"
#include "numerics/platform/errors.h"
#include "tools/cli/report.h"

namespace sparse_matmul::internal {
namespace {

const Matrix& MatrixOf(const Node& node) { return LayerOf(node)->matrix; }

std::vector<float> ScalesOfRowsInUse(const Matrix& matrix) {
  std::vector<float> scales;
  for (int row = 0; row < matrix.weights.rows; ++row) {
    bool used = false;
    ForEachInRow(matrix.weights, row, [&](int /*col*/, const uint8_t* weight) {
      used |= !IsZero(matrix.weights.type, weight);
    });
    if (used) scales.push_back(std::abs(matrix.row_scales[row]));
  }
  std::sort(scales.begin(), scales.end());
  return scales;
}

float Peak(float peak, absl::Span<const float> values) {
  for (const float value : values) peak = std::max(peak, std::abs(value));
  return peak;
}

std::string Decibels(double signal, double noise) {
  return noise > 0 ? absl::StrFormat("%.1f dB", 10 * std::log10(signal / noise))
                   : "exact";
}

}  // namespace

bool RangeMeter::Suits(const Node& node) {
  return LayerOf(node) != nullptr && IsInteger(MatrixOf(node).weights.type) &&
         MatrixOf(node).weights.cols > kThinCols;
}

// Every ISA scales alike.
RangeMeter::RangeMeter(const Node& node)
    : name_(node.name),
      type_(MatrixOf(node).weights.type),
      cols_(MatrixOf(node).weights.cols),
      scaler_(MatrixOf(node), ScalarKernels()),
      column_scales_(MatrixOf(node).column_scales),
      column_offsets_(MatrixOf(node).column_offsets),
      row_scales_(ScalesOfRowsInUse(MatrixOf(node))),
      integers_(scaler_.bytes_for_input()) {}

void RangeMeter::Add(int64_t step, absl::Span<const float> input,
                     absl::Span<const float> output) {
  input_peak_ = Peak(input_peak_, input);
  output_peak_ = Peak(output_peak_, output);
  for (size_t first = 0; first < input.size(); first += cols_)
    AddVector(step, input.subspan(first, cols_));
}

void RangeMeter::AddVector(int64_t step, absl::Span<const float> input) {
  double unit = scaler_.Scale(input.data(), integers_.data());
  if (scaler_.halves()) unit /= scaler_.low_steps();
  double signal = 0;
  double noise = 0;
  for (size_t col = 0; col < cols_; ++col) {
    const double value =
        (input[col] - (column_offsets_.empty() ? 0 : column_offsets_[col])) *
        (column_scales_.empty() ? 1 : column_scales_[col]);
    if (value == 0) continue;
    const double rounded = std::nearbyint(value / unit) * unit;
    ++non_zeros_;
    zeroed_ += rounded == 0 ? 1 : 0;
    signal += value * value;
    noise += (value - rounded) * (value - rounded);
  }
  if (signal == 0) return;
  signal_ += signal;
  noise_ += noise;
  if (noise / signal > worst_ratio_) {
    worst_ratio_ = noise / signal;
    worst_step_ = step;
  }
  flushed_rows_ += std::lower_bound(row_scales_.begin(), row_scales_.end(),
                                    std::numeric_limits<float>::min() / unit) -
                   row_scales_.begin();
}

void RangeMeter::Print(absl::Span<const RangeMeter> meters, std::ostream& out) {
  if (meters.empty()) {
    out << "No product is in fixed point.\n";
    return;
  }
  out << "No product can saturate, as each scales its input to its peak. "
         "Smaller inputs lose range instead:\n";
  Table table = {{"layer", "type", "peak in", "peak out", "rounded to 0",
                  "input SNR", "worst", "at step"}};
  for (const RangeMeter& m : meters) {
    const double zeroed =
        static_cast<double>(m.zeroed_) /
        static_cast<double>(std::max<int64_t>(m.non_zeros_, 1));
    table.push_back({m.name_, NameOf(m.type_),
                     absl::StrFormat("%.4g", m.input_peak_),
                     absl::StrFormat("%.4g", m.output_peak_),
                     absl::StrFormat("%.3g%%", 100 * zeroed),
                     Decibels(m.signal_, m.noise_), Decibels(1, m.worst_ratio_),
                     m.worst_ratio_ > 0 ? absl::StrCat(m.worst_step_) : "-"});
  }
  PrintTable(table, out);
  for (const RangeMeter& m : meters) {
    if (m.flushed_rows_ == 0) continue;
    out << Describe("In layer", m.name_) << ", " << m.flushed_rows_
        << " sum(s) were too small to scale back to float32, and became 0.\n";
  }
}

}  // namespace sparse_matmul::internal
