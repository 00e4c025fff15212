#include "tools/import/matrices/entries.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <tuple>

#include "layers/files/little_endian.h"
#include "layers/limits.h"
#include "numerics/platform/errors.h"
#include "numerics/platform/status_macros.h"
#include "tools/import/arrays/array.h"

namespace sparse_matmul::internal {

absl::StatusOr<Entries> Entries::Create(absl::Span<const int64_t> shape) {
  SM_RETURN_IF_ERROR(CheckMatrixShape(shape));
  return Entries(static_cast<int>(shape[0]), static_cast<int>(shape[1]));
}

absl::Status Entries::Add(int64_t row, int64_t col, double value) {
  if (row < 0 || row >= rows_ || col < 0 || col >= cols_) {
    return Invalid("an entry lies outside the shape ",
                   Bracketed({rows_, cols_}));
  }
  if (!std::isfinite(value))
    return Invalid("the value at ", Bracketed({row, col}), " is ",
                   NonFiniteName(value));
  if (value == 0) return absl::OkStatus();
  if (static_cast<int64_t>(entries_.size()) == kMaxDenseWeights)
    return Invalid("there are too many entries: the limit is ",
                   kMaxDenseWeights);
  entries_.push_back(
      {static_cast<int32_t>(row), static_cast<int32_t>(col), value});
  return absl::OkStatus();
}

absl::StatusOr<BlockCsr> Entries::Finish() && {
  const auto is_before = [](const Entry& a, const Entry& b) {
    return std::tie(a.row, a.col) < std::tie(b.row, b.col);
  };
  std::stable_sort(entries_.begin(), entries_.end(), is_before);
  BlockCsr matrix{ElementType::kFloat32,           rows_, cols_, {1, 1},
                  std::vector<int32_t>(rows_ + 1), {},    {}};
  for (auto entry = entries_.begin(); entry != entries_.end();) {
    const Entry first = *entry;
    double sum = 0;
    for (; entry != entries_.end() && !is_before(first, *entry); ++entry)
      sum += entry->value;
    if (!(std::abs(sum) <= std::numeric_limits<float>::max())) {
      return Invalid("the value at ", Bracketed({first.row, first.col}),
                     " is too large for float32");
    }
    const auto weight = static_cast<float>(sum);
    if (weight == 0) continue;
    ++matrix.row_starts[first.row + 1];
    matrix.values.resize(matrix.values.size() + sizeof(weight));
    StoreLittleEndian(weight, matrix.values.data(), matrix.block_cols.size());
    matrix.block_cols.push_back(first.col);
  }
  std::partial_sum(matrix.row_starts.begin(), matrix.row_starts.end(),
                   matrix.row_starts.begin());
  return matrix;
}

}  // namespace sparse_matmul::internal
