#include "tools/compress/menu.h"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <utility>

#include "absl/strings/str_cat.h"
#include "numerics/dense/parallel.h"
#include "numerics/platform/status_macros.h"
#include "tools/compress/cost_model.h"
#include "tools/compress/noise_curve.h"
#include "tools/compress/to_two_four.h"

namespace sparse_matmul::internal {
namespace {

// Smaller blocks pay only when nearly all of them go, and the 16-bit floats are
// neither faster than fixed16 nor more exact.
constexpr BlockShape kFastShapes[] = {{4, 4}, {8, 4}, {16, 1}};
constexpr ElementType kFastTypes[] = {
    ElementType::kFloat32, ElementType::kFixed16, ElementType::kInt8x16,
    ElementType::kInt8};

// The cost model is rough, so a form that loses something is offered only if it
// promises to take at most this share of the time of one that does not.
constexpr double kWorthwhile = 0.9;

// Dampings are chosen before it is known how many blocks will go.
constexpr double kTypicalShare = 0.5;

// Those that fixed16 has beyond fitted int8's.
constexpr double kFurtherBits = 5;

}  // namespace

absl::StatusOr<Menu> Menu::Create(const Graph& graph,
                                  const CompressOptions& options, double noise,
                                  const Calibration& calibration,
                                  Progress& progress) {
  std::vector<BlockShape> shapes(std::begin(kFastShapes),
                                 std::end(kFastShapes));
  if (options.block.has_value()) shapes = {*options.block};

  Menu menu;
  menu.isa_ = options.isa.value_or(ActiveIsaKind());
  CompressOptions form;
  form.block = options.block;
  menu.unpruned_ = Unpruned(graph, form);
  if (options.two_four()) {
    shapes.clear();
    SM_ASSIGN_OR_RETURN(menu.two_four_,
                        FitTwoFour(graph, form, calibration, progress));
  }

  for (const BlockShape shape : shapes) {
    form.block = shape;
    SM_ASSIGN_OR_RETURN(
        menu.rankings_.emplace_back(),
        Ranking::RankAll(
            Unpruned(graph, form), calibration, kTypicalShare,
            absl::StrCat("Ranking ", shape.height, "x", shape.width, " blocks"),
            progress));
  }
  const size_t layers = menu.unpruned_.size();
  menu.options_.resize(layers);
  menu.prices_.resize(layers);
  menu.unpruned_prices_.resize(layers);
  SM_RETURN_IF_ERROR(progress.Begin(
      "Weighing layers", layers * std::max<size_t>(shapes.size(), 1)));
  SM_ASSIGN_OR_RETURN(const Prober prober, Prober::Create(graph, calibration));
  const auto list = [&](int i) {
    SM_RETURN_IF_ERROR(progress.Advance(0));
    const int node = calibration.layers()[i].node;
    std::vector<ElementType> types(std::begin(kFastTypes),
                                   std::end(kFastTypes));
    if (const AskedType type = options.TypeOf(graph.nodes[node].name))
      types = {*type};
    return menu.List(i, node, types, noise, prober, progress);
  };
  SM_RETURN_IF_ERROR(ParallelFor(layers, list));
  SM_RETURN_IF_ERROR(progress.End());
  return menu;
}

absl::Status Menu::List(int layer, int node,
                        const std::vector<ElementType>& types, double noise,
                        const Prober& prober, Progress& progress) {
  const Linear& whole = unpruned_[layer].layer;
  SM_ASSIGN_OR_RETURN(const double int8_noise,
                      prober.NoiseOf(node, whole, ElementType::kInt8));
  // Noise goes with the square of the step, until it is as loud as the output.
  double narrow_noise = std::exp2(-2 * kFurtherBits) * int8_noise;
  if (prober.TypeOf(node) == ElementType::kFloat32) {
    SM_ASSIGN_OR_RETURN(narrow_noise,
                        prober.NoiseOf(node, whole, ElementType::kFixed16));
  }
  SM_ASSIGN_OR_RETURN(const double int8x16_noise,
                      prober.NoiseOf(node, whole, ElementType::kInt8x16));
  const auto offer = [&](Option option, double cycles, double pruning_noise) {
    const double rounding_noise =
        option.type == ElementType::kFloat32   ? 0
        : option.type == ElementType::kInt8    ? int8_noise
        : option.type == ElementType::kInt8x16 ? int8x16_noise
                                               : narrow_noise;
    options_[layer].push_back(option);
    prices_[layer].push_back({cycles, pruning_noise + rounding_noise});
  };
  // By type: the time that a pruned form must beat.
  std::vector<double> limits;
  const std::vector<bool> all(whole.matrix.weights.block_cols.size(), true);
  for (const ElementType type : types) {
    const double cycles = EstimateCycles(whole, all, type, isa_);
    const bool is_first = limits.empty();
    if (is_first || cycles <= limits.back()) offer({type}, cycles, 0);
    limits.push_back(is_first ? kWorthwhile * cycles
                              : std::min(kWorthwhile * cycles, limits.back()));
  }
  unpruned_prices_[layer] = prices_[layer];
  if (!two_four_.empty()) {
    // The user has asked for it, so it need not promise much.
    const Linear& half = two_four_[layer].layer;
    const std::vector<bool> kept(half.matrix.weights.block_cols.size(), true);
    SM_ASSIGN_OR_RETURN(const double pruning_noise, prober.NoiseOf(node, half));
    for (const ElementType type : types)
      offer({type, 0, 0, true}, EstimateCycles(half, kept, type, isa_),
            pruning_noise);
    return progress.Advance(1);
  }
  for (size_t shape = 0; shape < rankings_.size(); ++shape) {
    const Ranking& ranking = rankings_[shape][layer];
    SM_ASSIGN_OR_RETURN(const NoiseCurve curve,
                        NoiseCurve::Measure(ranking, prober, noise));
    for (const int removed : curve.Levels()) {
      const std::vector<bool> kept = ranking.Kept(removed);
      for (size_t t = 0; t < types.size(); ++t) {
        const double cycles =
            EstimateCycles(ranking.layer(), kept, types[t], isa_);
        if (cycles > limits[t]) continue;
        offer({types[t], static_cast<int>(shape), removed}, cycles,
              curve.Predict(removed));
      }
    }
    SM_RETURN_IF_ERROR(progress.Advance(1));
  }
  return absl::OkStatus();
}

absl::StatusOr<std::vector<Choice>> Menu::Serve(
    const std::vector<int>& options) const {
  std::vector<Choice> choices(options.size());
  SM_RETURN_IF_ERROR(ParallelFor(choices.size(), [&](int layer) {
    const auto [type, shape, removed, two_four] =
        options_[layer][options[layer]];
    choices[layer].type = type;
    SM_ASSIGN_OR_RETURN(choices[layer].layer,
                        removed == 0
                            ? (two_four ? two_four_ : unpruned_)[layer].layer
                            : rankings_[shape][layer].Prune(removed));
    return absl::OkStatus();
  }));
  return choices;
}

}  // namespace sparse_matmul::internal
