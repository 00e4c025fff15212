// The members of Emitter that make nodes with weights.

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "numerics/platform/errors.h"
#include "numerics/platform/status_macros.h"
#include "tools/import/front/emitter.h"
#include "tools/import/front/passes/fold_constants.h"

namespace sparse_matmul::internal::importer {
namespace {

// A product of constants counts towards the limit on weights, at this many
// multiplications each, which bounds the time that folding takes.
constexpr int64_t kFoldsPerWeight = 16;

// The columns that meet something other than zero, such as padding, at some
// position.
std::vector<int64_t> UsedColumns(const Elements& x, int64_t cols) {
  std::vector<int64_t> used;
  for (int64_t col = 0; col < cols; ++col) {
    size_t i = col;
    while (i < x.size() && x[i].is_zero()) i += cols;
    if (i < x.size()) used.push_back(col);
  }
  return used;
}

BlockCsr ToMatrix(const Weights& weights, const std::vector<int64_t>& columns) {
  BlockCsr matrix;
  matrix.rows = static_cast<int>(weights.groups * weights.rows);
  matrix.cols = static_cast<int>(columns.size());
  std::vector<float> kept;
  for (int row = 0; row < matrix.rows; ++row) {
    const int64_t first = row / weights.rows * weights.cols;
    for (auto col = std::lower_bound(columns.begin(), columns.end(), first);
         col != columns.end() && *col < first + weights.cols; ++col) {
      const float weight = weights.values[row * weights.cols + *col - first];
      if (weight == 0) continue;
      kept.push_back(weight);
      matrix.block_cols.push_back(static_cast<int32_t>(col - columns.begin()));
    }
    matrix.row_starts.push_back(static_cast<int32_t>(kept.size()));
  }
  const auto* bytes = reinterpret_cast<const uint8_t*>(kept.data());
  matrix.values.assign(bytes, bytes + kept.size() * sizeof(float));
  return Submatrix(matrix, {0, matrix.rows}, {0, matrix.cols}, {4, 4});
}

absl::Status CheckFinite(const char* what, const std::vector<float>& numbers) {
  for (const float number : numbers) {
    if (!std::isfinite(number)) {
      return Invalid(what, " is ", NonFiniteName(number));
    }
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Elements> Emitter::Multiply(const Weights& weights,
                                           const Elements& x,
                                           const std::string& suffix) {
  const int64_t rows = weights.groups * weights.rows;
  const int64_t cols = weights.groups * weights.cols;
  const int64_t positions = static_cast<int64_t>(x.size()) / cols;
  SM_RETURN_IF_ERROR(CheckShape({rows, cols}, kMaxDenseWeights));
  SM_RETURN_IF_ERROR(CheckShape({positions, rows}, kMaxImportTensor));
  SM_RETURN_IF_ERROR(CheckFinite("a weight", weights.values));
  SM_RETURN_IF_ERROR(CheckFinite("a bias", weights.bias));
  if (AllConstant(x)) {
    weights_ += positions * rows * weights.cols / kFoldsPerWeight;
    SM_RETURN_IF_ERROR(CheckLimits());
    return FoldConstants(weights, x);
  }
  weights_ += rows * weights.cols;
  SM_RETURN_IF_ERROR(CheckLimits());
  const std::vector<int64_t> columns = UsedColumns(x, cols);
  Linear linear;
  linear.bias = weights.bias;
  linear.matrix.weights = ToMatrix(weights, columns);
  linear.bias.resize(rows);
  return ByRows(x, cols, [&](const Elements& vectors) {
    linear.positions = static_cast<int>(vectors.size() / cols);
    const int input =
        Materialize(Pick(vectors, {Steps(linear.positions, cols), columns}));
    return Added(builder_.AddLinear(name_ + suffix, std::move(linear), input));
  });
}

absl::StatusOr<std::pair<Elements, Elements>> Emitter::Recur(
    const Weights& recurrent, const Elements& x, const Elements& hidden,
    const Elements& cell, const std::string& suffix) {
  SM_RETURN_IF_ERROR(CheckFinite("a weight", recurrent.values));
  SM_RETURN_IF_ERROR(CheckFinite("a bias", recurrent.bias));
  weights_ += recurrent.rows * recurrent.cols;
  Fits(x.size());
  SM_RETURN_IF_ERROR(CheckLimits());
  Scan scan{{{}, recurrent.bias, static_cast<int>(x.size() / recurrent.rows)},
            static_cast<int>(hidden.size() / recurrent.cols)};
  scan.recurrent.matrix.weights = ToMatrix(recurrent, Steps(recurrent.cols, 1));
  scan.recurrent.bias.resize(recurrent.rows);
  std::vector<int> inputs = {Materialize(x), Materialize(hidden)};
  if (!cell.empty()) inputs.push_back(Materialize(cell));
  const std::vector<int> outputs =
      builder_.AddScan(name_ + suffix, std::move(scan), std::move(inputs));
  return std::pair(Added(outputs[0]), cell.empty() ? cell : Added(outputs[1]));
}

absl::StatusOr<Elements> Emitter::Filter(Depthwise filter,
                                         const Elements& windows) {
  SM_RETURN_IF_ERROR(CheckFinite("a weight", filter.weights));
  SM_RETURN_IF_ERROR(CheckFinite("a bias", filter.bias));
  const int64_t taps = filter.taps();
  const int64_t channels = filter.channels();
  if (AllConstant(windows)) {
    const Elements weights = Numbers(filter.weights);
    const int64_t count =
        static_cast<int64_t>(windows.size()) / taps / channels;
    return FoldConstants(
        Weights{
            channels, 1, taps,
            Floats(Pick(weights, {Steps(channels, 1), Steps(taps, channels)})),
            filter.bias},
        Pick(windows, {Steps(count, taps * channels), Steps(channels, 1),
                       Steps(taps, channels)}));
  }
  weights_ += taps * channels;
  return ByRows(windows, filter.weights.size(), [&](const Elements& rows) {
    return Added(
        builder_.AddDepthwise(name_, std::move(filter), Materialize(rows)));
  });
}

}  // namespace sparse_matmul::internal::importer
