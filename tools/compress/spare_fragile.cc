#include "tools/compress/spare_fragile.h"

#include <algorithm>
#include <cmath>
#include <cstddef>

#include "layers/model/precision/cost.h"
#include "numerics/dense/parallel.h"
#include "numerics/platform/status_macros.h"
#include "tools/compress/fit_rounding.h"
#include "tools/compress/sensitivity.h"

namespace sparse_matmul::internal {
namespace {

// The noise at which nothing need be spared: 35 dB in int8, and 43 in int8x16.
double Enough(AskedType type) {
  return type == ElementType::kInt8 ? 3.2e-4 : 5e-5;
}

// The share that sparing may add to the time of all the matrices.
constexpr double kMostTime = 0.1;

// Variations count as having at most this many times the noise of the data.
constexpr double kMostHarshness = 10;

// A matrix with less of the noise than this is not fragile.
constexpr double kLeastShare = 0.05;

struct Candidate {
  size_t layer;
  ElementType wider;
  double cycles;  // That sparing it would add.
  double noise = 0;
};

}  // namespace

absl::Status SpareFragile(const Graph& graph, const CompressOptions& options,
                          const Calibration& calibration, Progress& progress,
                          std::vector<Choice>& choices) {
  std::vector<Candidate> candidates;
  double all_cycles = 0;
  for (size_t i = 0; i < choices.size(); ++i) {
    auto& [layer, type, spared] = choices[i];
    const Node& node = graph.nodes[calibration.layers()[i].node];
    const bool is_named = options.layer_types.count(node.name) > 0;
    // It runs in floats, whatever it stores.
    if (!is_named && IsByte(type.value_or(ElementType::kFloat32)) &&
        layer.matrix.weights.cols <= kThinCols)
      type = ElementType::kFixed16;
    const double cycles =
        EstimateCycles(layer, type.value_or(ElementType::kFixed16));
    all_cycles += cycles;
    // A GPU has no 2:4 product for the wider types.
    if (!CanFit(layer, type) || layer.matrix.weights.block.two_four || is_named)
      continue;
    const ElementType wider = type == ElementType::kInt8 && layer.positions == 1
                                  ? ElementType::kInt8x16
                                  : ElementType::kFixed16;
    candidates.push_back(
        {i, wider, std::max(EstimateCycles(layer, wider) - cycles, 1.0)});
  }
  if (candidates.size() < 2) return absl::OkStatus();

  // Pruning has its own noise, beside which some rounding goes unheard.
  std::vector<Choice> unrounded = choices;
  for (const Candidate& one : candidates)
    unrounded[one.layer].type = ElementType::kFloat32;
  SM_ASSIGN_OR_RETURN(const Graph pruned,
                      ApplyFitted(graph, unrounded, calibration));
  SM_ASSIGN_OR_RETURN(const Noise floor, calibration.NoiseOf(pruned));
  SM_ASSIGN_OR_RETURN(const Graph rounded,
                      ApplyFitted(graph, choices, calibration));
  SM_ASSIGN_OR_RETURN(const Noise whole, calibration.NoiseOf(rounded));
  // A variation may all but silence an output, which then has a poor SNR in any
  // type.
  const double harshness =
      whole.worst > 0
          ? std::max(whole.varied / (kMostHarshness * whole.worst), 1.0)
          : 1;
  const double enough = std::max(
      (std::isfinite(harshness) ? harshness : 1) * Enough(options.type),
      floor.greatest() / 4);
  if (whole.greatest() - floor.greatest() <= enough) return absl::OkStatus();

  SM_RETURN_IF_ERROR(progress.Begin("Weighing layers", candidates.size()));
  SM_ASSIGN_OR_RETURN(const Prober prober, Prober::Create(graph, calibration));
  const std::vector<Choice> unpruned = Unpruned(graph, {});
  const auto measure = [&](int i) {
    const size_t layer = candidates[i].layer;
    SM_RETURN_IF_ERROR(progress.Advance(0));
    SM_ASSIGN_OR_RETURN(candidates[i].noise,
                        prober.NoiseOf(calibration.layers()[layer].node,
                                       unpruned[layer].layer, options.type));
    return progress.Advance(1);
  };
  SM_RETURN_IF_ERROR(ParallelFor(candidates.size(), measure));
  std::stable_sort(candidates.begin(), candidates.end(),
                   [](const Candidate& a, const Candidate& b) {
                     return a.noise / a.cycles > b.noise / b.cycles;
                   });
  double noise = 0;
  for (const Candidate& one : candidates) noise += one.noise;
  double spent = 0;
  for (const Candidate& one : candidates) {
    if (noise <= enough || one.noise < kLeastShare * noise) continue;
    if (spent + one.cycles > kMostTime * all_cycles) continue;
    choices[one.layer].type = one.wider;
    spent += one.cycles;
    noise -= one.noise;
  }
  return progress.End();
}

}  // namespace sparse_matmul::internal
