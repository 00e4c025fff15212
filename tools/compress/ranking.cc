#include "tools/compress/ranking.h"

#include <algorithm>
#include <cstddef>
#include <limits>
#include <numeric>
#include <utility>

#include "dense/parallel.h"
#include "layers/status_macros.h"
#include "tools/compress/surgeon.h"

namespace sparse_matmul::internal {
namespace {

// Plenty of data suit the last. The first is nearly magnitude pruning.
constexpr double kDampings[] = {16, 4, 1, 0.25, 0.06, 0.015, 0.004, 0.001};

// A few block rows from all over `layer`, without their bias.
Linear SampleRows(const Linear& layer) {
  constexpr int kBlockRows = 12;
  const BlockCsr& weights = layer.matrix.weights;
  const int count = std::min(kBlockRows, weights.block_rows());
  std::vector<Range> rows;
  for (int64_t i = 0; i < count; ++i) {
    const int top =
        static_cast<int>((2 * i + 1) * weights.block_rows() / 2 / count) *
        weights.block.height;
    rows.push_back({top, std::min(top + weights.block.height, weights.rows)});
  }
  Linear sample;
  sample.matrix.weights = StackRows(weights, rows);
  sample.bias.resize(sample.matrix.weights.rows);
  return sample;
}

int64_t AreaOf(const Linear& layer) {
  return int64_t{layer.matrix.weights.rows} * layer.matrix.weights.cols;
}

}  // namespace

Ranking::Ranking(Linear layer, const Calibration::Layer& inputs)
    : layer_(std::move(layer)), inputs_(&inputs) {}

absl::StatusOr<std::vector<Ranking>> Ranking::RankAll(
    std::vector<Choice> layers, const Calibration& calibration, double share,
    std::string task, Progress& progress) {
  std::vector<Ranking> rankings;
  int64_t work = 0;
  for (size_t i = 0; i < layers.size(); ++i) {
    work += AreaOf(layers[i].layer);
    rankings.push_back(
        Ranking(std::move(layers[i].layer), calibration.layers()[i]));
  }
  const auto rank = [&](int i) {
    SM_RETURN_IF_ERROR(progress.Advance(0));
    SM_RETURN_IF_ERROR(rankings[i].ChooseDamping(share));
    return rankings[i].Rank(progress);
  };
  SM_RETURN_IF_ERROR(progress.Begin(std::move(task), work));
  SM_RETURN_IF_ERROR(ParallelFor(rankings.size(), rank));
  SM_RETURN_IF_ERROR(progress.End());
  return rankings;
}

absl::Status Ranking::ChooseDamping(double share) {
  Ranking trial(SampleRows(layer_), *inputs_);
  Progress silent(nullptr);
  double least = std::numeric_limits<double>::infinity();
  for (const double damping : kDampings) {
    trial.damping_ = damping;
    SM_RETURN_IF_ERROR(trial.Rank(silent));
    SM_ASSIGN_OR_RETURN(const Linear pruned,
                        trial.Prune(static_cast<int>(share * trial.blocks())));
    const double error = ErrorPower(trial.layer_, pruned, inputs_->held_out);
    if (error >= least) break;
    least = error;
    damping_ = damping;
  }
  return absl::OkStatus();
}

absl::Status Ranking::Rank(Progress& progress) {
  SM_ASSIGN_OR_RETURN(
      costs_,
      Surgeon(inputs_->fit, damping_).Rank(layer_.matrix.weights, progress));
  order_.resize(costs_.size());
  std::iota(order_.begin(), order_.end(), 0);
  std::stable_sort(order_.begin(), order_.end(),
                   [&](int a, int b) { return costs_[a] < costs_[b]; });
  losses_ = {0};
  for (const int block : order_)
    losses_.push_back(losses_.back() + costs_[block]);
  return absl::OkStatus();
}

int Ranking::RemovedFor(double share) const {
  const auto past =
      std::upper_bound(losses_.begin(), losses_.end(), share * losses_.back());
  return static_cast<int>(past - losses_.begin()) - 1;
}

std::vector<bool> Ranking::Kept(int removed) const {
  std::vector<bool> kept(order_.size(), true);
  for (int place = 0; place < removed; ++place) kept[order_[place]] = false;
  return kept;
}

absl::StatusOr<Linear> Ranking::Prune(int removed) const {
  if (removed == 0) return layer_;
  return Surgeon(inputs_->fit, damping_).Remove(layer_, Kept(removed));
}

}  // namespace sparse_matmul::internal
