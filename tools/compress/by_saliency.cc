#include "tools/compress/by_saliency.h"

#include <cmath>
#include <cstddef>
#include <functional>
#include <queue>
#include <utility>

#include "numerics/dense/parallel.h"
#include "numerics/platform/status_macros.h"
#include "tools/compress/prune.h"
#include "tools/compress/ranking.h"
#include "tools/compress/sensitivity.h"

namespace sparse_matmul::internal {
namespace {

const BlockCsr& WeightsOf(const Ranking& ranking) {
  return ranking.layer().matrix.weights;
}

// How many blocks each layer gives up. They are counted by area, as layers may
// differ in their shape of block.
std::vector<int> Allocate(const std::vector<Ranking>& rankings,
                          const std::vector<double>& sensitivities,
                          double sparsity) {
  std::vector<int> removed(rankings.size());
  using Offer = std::pair<double, size_t>;  // Noise a weight, and the layer.
  std::priority_queue<Offer, std::vector<Offer>, std::greater<>> offers;
  const auto offer = [&](size_t i) {
    if (removed[i] + 1 >= rankings[i].blocks()) return;
    offers.emplace(sensitivities[i] * rankings[i].Cost(removed[i]) /
                       WeightsOf(rankings[i]).block.area(),
                   i);
  };
  double excess = 0;
  for (size_t i = 0; i < rankings.size(); ++i) {
    const BlockCsr& weights = WeightsOf(rankings[i]);
    excess += weights.block.area() *
              (rankings[i].blocks() -
               (1 - sparsity) * static_cast<double>(CountPlaces(weights)));
    offer(i);
  }
  while (!offers.empty()) {
    const size_t i = offers.top().second;
    const int area = WeightsOf(rankings[i]).block.area();
    if (2 * excess < area) break;
    offers.pop();
    excess -= area;
    ++removed[i];
    offer(i);
  }
  return removed;
}

// A layer's sensitivity depends on how hard it is pruned, so each round
// measures it where the last one left that layer. The first starts from equal
// relative errors, and the second is averaged with the first.
absl::StatusOr<std::vector<int>> SpreadBudget(
    const Graph& graph, const std::vector<Ranking>& rankings, double sparsity,
    const Calibration& calibration, Progress& progress) {
  constexpr int kRounds = 2;
  std::vector<double> sensitivities;
  sensitivities.reserve(rankings.size());
  for (const Ranking& ranking : rankings) {
    const double whole = ranking.Loss(ranking.blocks());
    sensitivities.push_back(whole > 0 ? 1 / whole : 0);
  }
  std::vector<int> removed = Allocate(rankings, sensitivities, sparsity);
  if (rankings.size() < 2) return removed;
  SM_RETURN_IF_ERROR(
      progress.Begin("Weighing layers", kRounds * rankings.size()));
  SM_ASSIGN_OR_RETURN(const Prober prober, Prober::Create(graph, calibration));
  for (int round = 0; round < kRounds; ++round) {
    const auto measure = [&](int i) {
      SM_RETURN_IF_ERROR(progress.Advance(0));
      SM_ASSIGN_OR_RETURN(const Sensitivity probe,
                          prober.Probe(rankings[i], removed[i]));
      const double measured = probe.noise_per_loss;
      sensitivities[i] =
          round == 0 ? measured : std::sqrt(measured * sensitivities[i]);
      return progress.Advance(1);
    };
    SM_RETURN_IF_ERROR(ParallelFor(rankings.size(), measure));
    removed = Allocate(rankings, sensitivities, sparsity);
  }
  SM_RETURN_IF_ERROR(progress.End());
  return removed;
}

}  // namespace

absl::StatusOr<std::vector<Choice>> PruneBySaliency(
    const Graph& graph, const CompressOptions& options,
    const Calibration& calibration, Progress& progress) {
  std::vector<Choice> choices = Unpruned(graph, options);
  SM_ASSIGN_OR_RETURN(const std::vector<Ranking> rankings,
                      Ranking::RankAll(choices, calibration, options.sparsity,
                                       "Ranking blocks", progress));
  SM_ASSIGN_OR_RETURN(
      const std::vector<int> removed,
      SpreadBudget(graph, rankings, options.sparsity, calibration, progress));
  SM_RETURN_IF_ERROR(progress.Begin("Solving weights", choices.size()));
  SM_RETURN_IF_ERROR(ParallelFor(choices.size(), [&](int i) {
    SM_ASSIGN_OR_RETURN(choices[i].layer, rankings[i].Prune(removed[i]));
    return progress.Advance(1);
  }));
  SM_RETURN_IF_ERROR(progress.End());
  return choices;
}

}  // namespace sparse_matmul::internal
