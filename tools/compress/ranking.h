// The order in which to remove one matrix's blocks, and what each removal costs
// that layer and the whole model.

#ifndef TOOLS_COMPRESS_RANKING_H_
#define TOOLS_COMPRESS_RANKING_H_

#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "layers/model/graph/graph.h"
#include "tools/compress/calibration.h"
#include "tools/compress/choice.h"
#include "tools/compress/progress.h"

namespace sparse_matmul::internal {

class Ranking {
 public:
  // Ranks the blocks of float32 `layers`, one for each of `calibration`'s. Each
  // gets the damping that does best on the held-out steps when about `share` of
  // its blocks go. `calibration` must outlive the results. `task` is for
  // `progress`.
  static absl::StatusOr<std::vector<Ranking>> RankAll(
      std::vector<Choice> layers, const Calibration& calibration, double share,
      std::string task, Progress& progress);

  const Linear& layer() const { return layer_; }
  int node() const { return inputs_->node; }
  int blocks() const { return static_cast<int>(order_.size()); }

  // What the block that goes in this place adds to the power of the layer's
  // error. It never falls from one place to the next.
  double Cost(int place) const { return costs_[order_[place]]; }

  // The sum of the first `removed` costs.
  double Loss(int removed) const { return losses_[removed]; }

  // The most blocks that can go at no more than this share of the whole loss.
  int RemovedFor(double share) const;

  // By stored block, whether it outlasts the first `removed`.
  std::vector<bool> Kept(int removed) const;

  // The layer without those, and re-solved.
  absl::StatusOr<Linear> Prune(int removed) const;

 private:
  Ranking(Linear layer, const Calibration::Layer& inputs);

  absl::Status Damp(double share);
  absl::Status Rank(Progress& progress);

  Linear layer_;
  const Calibration::Layer* inputs_;
  double damping_ = 1;
  std::vector<double> costs_;  // By stored block.
  std::vector<int32_t> order_;
  std::vector<double> losses_;
};

}  // namespace sparse_matmul::internal

#endif  // TOOLS_COMPRESS_RANKING_H_
