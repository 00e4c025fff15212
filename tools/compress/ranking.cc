#include "tools/compress/ranking.h"

#include <algorithm>
#include <cstddef>
#include <numeric>
#include <utility>

#include "numerics/dense/parallel.h"
#include "numerics/platform/status_macros.h"
#include "tools/compress/damping.h"
#include "tools/compress/surgeon.h"

namespace sparse_matmul::internal {
namespace {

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
    SM_RETURN_IF_ERROR(rankings[i].Damp(share));
    return rankings[i].Rank(progress);
  };
  SM_RETURN_IF_ERROR(progress.Begin(std::move(task), work));
  SM_RETURN_IF_ERROR(ParallelFor(rankings.size(), rank));
  SM_RETURN_IF_ERROR(progress.End());
  return rankings;
}

absl::Status Ranking::Damp(double share) {
  const auto prune = [&](const Linear& sample,
                         double damping) -> absl::StatusOr<Linear> {
    Ranking trial(sample, *inputs_);
    trial.damping_ = damping;
    Progress silent(nullptr);
    SM_RETURN_IF_ERROR(trial.Rank(silent));
    return trial.Prune(static_cast<int>(share * trial.blocks()));
  };
  SM_ASSIGN_OR_RETURN(damping_,
                      ChooseDamping(layer_, inputs_->held_out, prune));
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
