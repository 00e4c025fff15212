#include "tools/compress/frontier.h"

#include <algorithm>
#include <cstddef>
#include <tuple>
#include <utility>

namespace sparse_matmul::internal {

Frontier::Frontier(const std::vector<std::vector<Price>>& options)
    : totals_(1) {
  // A noisier mix must be this much faster, which bounds their number.
  constexpr double kLeastGain = 1.0005;
  for (const std::vector<Price>& layer : options) {
    std::vector<std::pair<Price, Link>> mixes;
    for (int before = 0; before < size(); ++before) {
      for (size_t i = 0; i < layer.size(); ++i) {
        mixes.push_back({{totals_[before].cycles + layer[i].cycles,
                          totals_[before].noise + layer[i].noise},
                         {static_cast<int32_t>(i), before}});
      }
    }
    std::stable_sort(mixes.begin(), mixes.end(),
                     [](const auto& a, const auto& b) {
                       return std::tie(a.first.noise, a.first.cycles) <
                              std::tie(b.first.noise, b.first.cycles);
                     });
    totals_.clear();
    links_.emplace_back();
    for (const auto& [total, link] : mixes) {
      if (!totals_.empty() &&
          total.cycles * kLeastGain >= totals_.back().cycles)
        continue;
      totals_.push_back(total);
      links_.back().push_back(link);
    }
  }
}

std::vector<int> Frontier::Options(int mix) const {
  std::vector<int> options(links_.size());
  for (size_t layer = links_.size(); layer-- > 0;) {
    options[layer] = links_[layer][mix].option;
    mix = links_[layer][mix].before;
  }
  return options;
}

}  // namespace sparse_matmul::internal
