// A Binary absorbs a Gather that only repeats or skips, as a broadcast does,
// and reads that operand in place.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <variant>
#include <vector>

#include "layers/model/passes/passes.h"

namespace sparse_matmul::internal {
namespace {

// Shorter ones would leave vectors half empty.
constexpr size_t kShortestRow = 8;

// Sets `row` to the length of the view's rows, if there is a view.
std::optional<View> AsView(const std::vector<int32_t>& indices, size_t& row) {
  if (indices.size() < 2 * kShortestRow) return std::nullopt;
  const int step = indices[1] == indices[0] ? 0 : 1;
  for (row = 1; row < indices.size(); ++row) {
    if (indices[row] != indices[row - 1] + step) break;
  }
  if (row < kShortestRow || row == indices.size() || indices.size() % row != 0)
    return std::nullopt;
  const View view{indices[0], indices[row] - indices[0], step == 0};
  for (size_t i = 0; i < indices.size(); ++i) {
    const int64_t expected = view.start +
                             static_cast<int64_t>(i / row) * view.stride +
                             static_cast<int64_t>(i % row) * step;
    if (indices[i] == Gather::kZero || indices[i] != expected)
      return std::nullopt;
  }
  return view;
}

}  // namespace

void FindViews(StagedGraph& staged) {
  for (Stage& binary : staged.stages) {
    for (size_t i = 0; binary.Is<Binary>() && i < 2; ++i) {
      Stage* source = staged.SoleSource(binary.inputs[i]);
      if (source == nullptr || !source->Is<Gather>() ||
          source->inputs.size() != 1)
        continue;
      size_t row = 0;
      const std::optional<View> view =
          AsView(std::get<Gather>(*source->operation).indices, row);
      if (!view || (binary.row != 0 && binary.row != static_cast<int>(row)))
        continue;
      binary.row = static_cast<int>(row);
      binary.views[i] = view;
      binary.inputs[i] = source->inputs[0];
      source->outputs.clear();
    }
  }
}

}  // namespace sparse_matmul::internal
