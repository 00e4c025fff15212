#include "tools/compress/noise_curve.h"

#include <algorithm>
#include <iterator>
#include <set>

#include "numerics/platform/status_macros.h"

namespace sparse_matmul::internal {
namespace {

// Most layers need one or two.
constexpr int kMostTrials = 7;

// Losses and sensitivities within this factor of each other count as alike.
constexpr double kAlike = 5;

}  // namespace

absl::StatusOr<NoiseCurve> NoiseCurve::Measure(const Ranking& ranking,
                                               const Prober& prober,
                                               double allowed) {
  NoiseCurve curve(ranking, allowed);
  int removed = ranking.RemovedFor(allowed);
  for (int trial = 0; trial < kMostTrials; ++trial) {
    SM_ASSIGN_OR_RETURN(const Sensitivity found,
                        prober.Probe(ranking, removed));
    curve.sensitivities_[found.removed] = found.noise_per_loss;
    removed = curve.NextTrial();
    if (removed == 0) break;
  }
  return curve;
}

// The first blocks to go may say little of the next: those that read dead
// inputs do no harm at all.
int NoiseCurve::NextTrial() const {
  const auto above = std::find_if(
      sensitivities_.begin(), sensitivities_.end(),
      [&](const auto& trial) { return Predict(trial.first) > allowed_; });
  if (above == sensitivities_.begin()) return 0;
  const auto [removed, sensitivity] = *std::prev(above);
  if (above != sensitivities_.end()) {
    const bool cliff = above->second > kAlike * sensitivity;
    return cliff && above->first - removed > 1 ? (removed + above->first) / 2
                                               : 0;
  }
  if (sensitivity == 0) return 0;
  const double whole = ranking_->Loss(ranking_->blocks());
  const int affordable = ranking_->RemovedFor(allowed_ / sensitivity / whole);
  return ranking_->Loss(affordable) > kAlike * ranking_->Loss(removed)
             ? affordable
             : 0;
}

double NoiseCurve::Predict(int removed) const {
  // By the first trial that went at least as far, or else by the last.
  auto trial = sensitivities_.lower_bound(removed);
  if (trial == sensitivities_.end()) --trial;
  return trial->second * ranking_->Loss(removed);
}

std::vector<int> NoiseCurve::Levels() const {
  constexpr double kLossStep = 1.4;
  constexpr double kDensityStep = 0.97;
  constexpr double kNegligible = 1e-3;
  constexpr double kHopeless = 10;
  const int blocks = ranking_->blocks();
  std::set<int> places = {blocks};
  for (const auto& trial : sensitivities_) places.insert(trial.first);
  for (double share = 1e-15; share < 1; share *= kLossStep)
    places.insert(ranking_->RemovedFor(share));

  // From the sparsest down, each is clearly denser than the last.
  std::vector<int> levels;
  for (auto place = places.rbegin(); place != places.rend(); ++place) {
    const int removed = std::min(*place, blocks - 1);
    if (removed <= 0) break;
    const double noise = Predict(removed) / allowed_;
    if (noise > kHopeless) continue;
    const bool negligible = noise < kNegligible;
    if (levels.empty() || negligible ||
        blocks - levels.back() <= kDensityStep * (blocks - removed))
      levels.push_back(removed);
    if (negligible) break;
  }
  std::reverse(levels.begin(), levels.end());
  return levels;
}

}  // namespace sparse_matmul::internal
