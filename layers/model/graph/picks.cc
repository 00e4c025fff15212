#include "layers/model/graph/picks.h"

#include <algorithm>
#include <cstdint>
#include <map>

namespace sparse_matmul::internal {

std::vector<Picked> PicksOf(const Gather& gather,
                            const std::vector<int>& inputs,
                            const std::vector<int>& sizes) {
  std::vector<int64_t> starts = {0};
  for (const int input : inputs) starts.push_back(starts.back() + sizes[input]);
  std::vector<Picked> picks;
  picks.reserve(gather.indices.size());
  for (const int32_t index : gather.indices) {
    Picked& pick = picks.emplace_back();
    if (index == Gather::kZero) continue;
    const auto start =
        std::upper_bound(starts.begin(), starts.end(), index) - 1;
    pick = {inputs[start - starts.begin()], static_cast<int>(index - *start)};
  }
  return picks;
}

Gather GatherOf(const std::vector<Picked>& picks, const std::vector<int>& sizes,
                std::vector<int>& inputs) {
  Gather gather;
  gather.indices.reserve(picks.size());
  inputs.clear();
  std::map<int, int> starts;
  int end = 0;
  for (const Picked pick : picks) {
    if (pick.is_zero()) {
      gather.indices.push_back(Gather::kZero);
      continue;
    }
    const auto [start, is_new] = starts.try_emplace(pick.value, end);
    if (is_new) {
      inputs.push_back(pick.value);
      end += sizes[pick.value];
    }
    gather.indices.push_back(start->second + pick.offset);
  }
  return gather;
}

bool IsWholeValue(const std::vector<Picked>& picks,
                  const std::vector<int>& sizes) {
  int count = 0;
  for (const Picked pick : picks) {
    if (pick.is_zero() || pick.value != picks[0].value ||
        pick.offset != count++)
      return false;
  }
  return count > 0 && count == sizes[picks[0].value];
}

}  // namespace sparse_matmul::internal
