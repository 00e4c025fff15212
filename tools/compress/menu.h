// The forms that each layer could take, with the time and noise of each.

#ifndef TOOLS_COMPRESS_MENU_H_
#define TOOLS_COMPRESS_MENU_H_

#include <vector>

#include "absl/status/statusor.h"
#include "layers/model/graph/graph.h"
#include "tools/compress/calibration.h"
#include "tools/compress/choice.h"
#include "tools/compress/frontier.h"
#include "tools/compress/options.h"
#include "tools/compress/progress.h"
#include "tools/compress/ranking.h"
#include "tools/compress/sensitivity.h"

namespace sparse_matmul::internal {

class Menu {
 public:
  // Keeps to the type and block in `options`, if it has them. `noise` is about
  // how much the whole model may have. `calibration` must outlive the menu.
  static absl::StatusOr<Menu> Create(const Graph& graph,
                                     const CompressOptions& options,
                                     double noise,
                                     const Calibration& calibration,
                                     Progress& progress);

  // By layer, and then by option. Noise is predicted, as if layers did not
  // interact. The first option is the most exact.
  const std::vector<std::vector<Price>>& prices() const { return prices_; }

  // The first few of each layer's, which only round it.
  const std::vector<std::vector<Price>>& unpruned_prices() const {
    return unpruned_prices_;
  }

  // Makes the layers, given an option for each.
  absl::StatusOr<std::vector<Choice>> Serve(
      const std::vector<int>& options) const;

 private:
  struct Option {
    ElementType type;
    int shape = 0;
    int removed = 0;        // At zero, the layer keeps its own shape of block.
    bool two_four = false;  // In place of those two.
  };

  // Fills in a layer's options and prices.
  absl::Status List(int layer, int node, const std::vector<ElementType>& types,
                    double noise, const Prober& prober, Progress& progress);

  IsaKind isa_ = IsaKind::kAvx2;
  std::vector<Choice> unpruned_;
  std::vector<Choice> two_four_;                // Only if that is the block.
  std::vector<std::vector<Ranking>> rankings_;  // By shape, then by layer.
  std::vector<std::vector<Option>> options_;
  std::vector<std::vector<Price>> prices_;
  std::vector<std::vector<Price>> unpruned_prices_;
};

}  // namespace sparse_matmul::internal

#endif  // TOOLS_COMPRESS_MENU_H_
