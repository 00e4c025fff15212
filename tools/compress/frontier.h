// The best ways to pick one option for each layer, when time and noise add up.

#ifndef TOOLS_COMPRESS_FRONTIER_H_
#define TOOLS_COMPRESS_FRONTIER_H_

#include <cstdint>
#include <vector>

namespace sparse_matmul::internal {

struct Price {
  double cycles = 0;
  double noise = 0;
};

// Mixes from the quietest to the fastest. None is beaten on both counts by
// another mix, except by a few ten-thousandths of its time for each layer.
class Frontier {
 public:
  // Each layer has at least one option. Of equal ones, the first is used.
  explicit Frontier(const std::vector<std::vector<Price>>& options);

  int size() const { return static_cast<int>(totals_.size()); }

  double cycles(int mix) const { return totals_[mix].cycles; }

  // The option that a mix takes for each layer.
  std::vector<int> Options(int mix) const;

 private:
  // A mix of the layers up to one.
  struct Link {
    int32_t option;
    int32_t before;  // Among the mixes of the layers before it.
  };

  std::vector<std::vector<Link>> links_;  // By layer.
  std::vector<Price> totals_;
};

}  // namespace sparse_matmul::internal

#endif  // TOOLS_COMPRESS_FRONTIER_H_
