#include "tools/compress/sensitivity.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "layers/model/precision/propose_types.h"
#include "numerics/platform/status_macros.h"
#include "tools/compress/choice.h"
#include "tools/compress/fit_rounding.h"

namespace sparse_matmul::internal {
namespace {

// Stand for no error at all, and for an output that is not finite.
constexpr double kLeastNoise = 1e-20;
constexpr double kMostNoise = 1e6;

// Above this, fixed16's noise would drown what is to be measured.
constexpr double kMostFloor = 1e-4;

// A smaller share of a layer's loss would drown in fixed16's noise.
constexpr double kLeastLoss = 1e-3;

}  // namespace

Prober::Prober(Graph plain, const Calibration& calibration, double floor)
    : plain_(std::move(plain)), calibration_(&calibration), floor_(floor) {}

absl::StatusOr<Prober> Prober::Create(const Graph& graph,
                                      const Calibration& calibration) {
  SM_ASSIGN_OR_RETURN(const Graph blocked, Apply(graph, Unpruned(graph, {})));
  std::vector<TypeChoice> types = ProposeTypes(blocked);
  for (TypeChoice& choice : types) {
    if (choice.type != ElementType::kFixed16 || choice.scales_columns)
      choice = {};
  }
  SM_ASSIGN_OR_RETURN(Graph plain, WithTypes(blocked, types));
  SM_ASSIGN_OR_RETURN(const Noise found, calibration.NoiseOf(plain));
  const double floor = found.greatest();
  if (floor > kMostFloor) return Prober(blocked, calibration, 0);
  return Prober(std::move(plain), calibration, floor);
}

ElementType Prober::TypeOf(int node) const {
  return LayerOf(plain_.nodes[node])->matrix.weights.type;
}

absl::StatusOr<double> Prober::NoiseOf(int node, const Linear& layer,
                                       std::optional<ElementType> type) const {
  const auto inputs = std::find_if(
      calibration_->layers().begin(), calibration_->layers().end(),
      [&](const Calibration::Layer& one) { return one.node == node; });
  Graph changed = plain_;
  SM_ASSIGN_OR_RETURN(*LayerOf(changed.nodes[node]),
                      RoundFitted(plain_.nodes[node].name, layer,
                                  type.value_or(TypeOf(node)), *inputs));
  SM_ASSIGN_OR_RETURN(const Noise found, calibration_->NoiseOf(changed));
  double noise = found.greatest();
  if (type.has_value() && IsByte(*type)) {
    SM_ASSIGN_OR_RETURN(const Finding drift,
                        calibration_->ExamineAtLength(changed, kMostNoise));
    noise = std::max(noise, drift.noise);
  }
  // By chance, a small change can cancel some of the floor.
  return std::clamp(std::max(noise - floor_, noise / 100), kLeastNoise,
                    kMostNoise);
}

absl::StatusOr<Sensitivity> Prober::Probe(const Ranking& ranking,
                                          int removed) const {
  removed = std::min(std::max(removed, ranking.RemovedFor(kLeastLoss) + 1),
                     ranking.blocks());
  const double loss = ranking.Loss(removed);
  if (loss == 0) return Sensitivity{removed, 0};
  SM_ASSIGN_OR_RETURN(const Linear pruned, ranking.Prune(removed));
  SM_ASSIGN_OR_RETURN(const double noise, NoiseOf(ranking.node(), pruned));
  return Sensitivity{removed, noise / loss};
}

}  // namespace sparse_matmul::internal
