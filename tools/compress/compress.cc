#include "tools/compress/compress.h"

#include <algorithm>
#include <cstddef>
#include <string>
#include <utility>

#include "absl/functional/function_ref.h"
#include "absl/strings/str_cat.h"
#include "layers/model/precision/check_types.h"
#include "numerics/platform/errors.h"
#include "numerics/platform/status_macros.h"
#include "tools/compress/by_magnitude.h"
#include "tools/compress/by_saliency.h"
#include "tools/compress/by_snr.h"
#include "tools/compress/calibration.h"
#include "tools/compress/choice.h"
#include "tools/compress/cost_model.h"
#include "tools/compress/fit_rounding.h"
#include "tools/compress/snr.h"
#include "tools/compress/spare_fragile.h"
#include "tools/compress/to_two_four.h"

namespace sparse_matmul::internal {
namespace {

// The SNR between two versions of the matrix with this number.
using Comparison =
    absl::FunctionRef<double(size_t, const Linear&, const Linear&)>;

std::vector<Distortion> Distortions(const Graph& original,
                                    const std::vector<Choice>& choices,
                                    const Graph& compressed, Comparison snr) {
  std::vector<Distortion> distortions;
  for (size_t node = 0; node < original.nodes.size(); ++node) {
    const auto* exact = LayerOf(original.nodes[node]);
    if (exact == nullptr) continue;
    const size_t i = distortions.size();
    const Linear& pruned = choices[i].layer;
    const auto& stored = *LayerOf(compressed.nodes[node]);
    distortions.push_back({snr(i, *exact, pruned), snr(i, pruned, stored),
                           snr(i, *exact, stored), choices[i].spared});
  }
  return distortions;
}

absl::Status CheckLayerNames(const Graph& graph,
                             const CompressOptions& options) {
  constexpr size_t kMostListed = 20;
  std::vector<std::string> names;
  for (const Node& node : graph.nodes) {
    if (LayerOf(node) != nullptr) names.push_back(node.name);
  }
  for (const auto& [name, type] : options.layer_types) {
    if (std::find(names.begin(), names.end(), name) != names.end()) continue;
    std::string listed;
    for (size_t i = 0; i < std::min(names.size(), kMostListed); ++i)
      listed += Describe(i == 0 ? ". The matrices are" : ",", names[i]);
    return Invalid("--dtype names ", Describe("layer", name),
                   ", which is no matrix of the model", listed,
                   names.size() > kMostListed ? " and more" : "");
  }
  return absl::OkStatus();
}

absl::Status CheckOptions(const Graph& graph, const CompressOptions& options) {
  SM_RETURN_IF_ERROR(CheckLayerNames(graph, options));
  if (!options.two_four() || options.sparsity == 0 || options.sparsity == 0.5)
    return absl::OkStatus();
  return Invalid(
      "2:4 removes half of the weights, so leave out --sparsity or make it "
      "0.5");
}

// Gives a type to each of `choices` that has none, and rounds them all. A type
// that was asked for is left out of the trial, since its errors are wanted.
absl::StatusOr<CompressedModel> Finish(const Graph& graph,
                                       const CompressOptions& options,
                                       std::vector<Choice> choices,
                                       absl::Span<const float> samples) {
  std::vector<AskedType> settled;
  settled.reserve(choices.size());
  for (Choice& choice : choices)
    settled.push_back(std::exchange(choice.type, std::nullopt));
  SM_ASSIGN_OR_RETURN(Graph pruned, Apply(graph, choices));
  CheckedTypes types{std::vector<TypeChoice>(choices.size()), std::nullopt};
  if (std::count(settled.begin(), settled.end(), std::nullopt) > 0) {
    std::vector<TypeChoice> proposed = ProposeTypes(pruned);
    for (size_t i = 0; i < settled.size(); ++i) {
      if (settled[i].has_value()) proposed[i] = {};
    }
    SM_ASSIGN_OR_RETURN(types, CheckTypes(pruned, proposed, samples));
  }
  CompressedModel model;
  model.lossy_as_asked = options.prunes() || options.min_snr_db.has_value();
  for (const Node& node : graph.nodes) {
    if (LayerOf(node) == nullptr) continue;
    const size_t i = model.reasons.size();
    if (const AskedType type = settled[i]) {
      model.lossy_as_asked |= type != ElementType::kFloat32;
      const AskedType asked = options.TypeOf(node.name);
      types.choices[i] = {
          *type, !asked.has_value() ? "fastest at this SNR"
                 : asked == type
                     ? "as asked"
                     : absl::StrCat("too fragile for ", NameOf(*asked))};
    }
    model.lossy_as_asked |= !types.choices[i].needs_trial;
    model.reasons.push_back(types.choices[i].reason);
  }
  SM_ASSIGN_OR_RETURN(model.graph, WithTypes(std::move(pruned), types.choices));
  model.rounding = std::move(types.worst);
  return model;
}

std::vector<Choice> PruneWithoutData(const Graph& graph,
                                     const CompressOptions& options) {
  return options.two_four() ? KeepLargestTwo(graph, options)
                            : PruneByMagnitude(graph, options);
}

struct Candidate {
  std::vector<Choice> choices;
  bool by_magnitude = false;
};

// The noise on the held-out steps.
absl::StatusOr<double> Judge(const Graph& graph,
                             const std::vector<Choice>& choices,
                             const Calibration& calibration) {
  SM_ASSIGN_OR_RETURN(const Graph compressed, Apply(graph, choices));
  SM_ASSIGN_OR_RETURN(const Noise noise, calibration.NoiseOf(compressed));
  return noise.held_out;
}

absl::StatusOr<Candidate> Choose(const Graph& graph,
                                 const CompressOptions& options,
                                 const Calibration& calibration,
                                 Progress& progress) {
  if (options.min_snr_db.has_value()) {
    SM_ASSIGN_OR_RETURN(std::vector<Choice> choices,
                        CompressToSnr(graph, options, calibration, progress));
    return Candidate{std::move(choices)};
  }
  Candidate plain{PruneWithoutData(graph, options)};
  if (!options.prunes()) return plain;
  SM_ASSIGN_OR_RETURN(const double plain_noise,
                      Judge(graph, plain.choices, calibration));
  const auto fit = options.two_four() ? FitTwoFour : PruneBySaliency;
  SM_ASSIGN_OR_RETURN(std::vector<Choice> choices,
                      fit(graph, options, calibration, progress));
  // Solved weights can outgrow their type.
  const absl::StatusOr<double> noise = Judge(graph, choices, calibration);
  // Sparing a layer is no way to do better.
  const bool spared =
      !options.two_four() &&
      std::any_of(plain.choices.begin(), plain.choices.end(),
                  [](const Choice& choice) { return choice.spared; });
  if (noise.ok() && (spared || *noise <= plain_noise))
    return Candidate{std::move(choices)};
  plain.by_magnitude = true;
  return plain;
}

}  // namespace

absl::StatusOr<CompressedModel> Compress(const Graph& graph,
                                         const CompressOptions& options) {
  SM_RETURN_IF_ERROR(CheckOptions(graph, options));
  std::vector<Choice> choices = PruneWithoutData(graph, options);
  SM_ASSIGN_OR_RETURN(CompressedModel model,
                      Finish(graph, options, choices, {}));
  model.distortions = Distortions(
      graph, choices, model.graph,
      [](size_t /*layer*/, const Linear& exact, const Linear& approximate) {
        return SnrDb(exact.matrix, approximate.matrix);
      });
  return model;
}

absl::StatusOr<CompressedModel> Compress(const Graph& graph,
                                         const CompressOptions& options,
                                         Clips clips,
                                         const ProgressSink& sink) {
  SM_RETURN_IF_ERROR(CheckOptions(graph, options));
  Progress progress(sink);
  SM_ASSIGN_OR_RETURN(Calibration calibration,
                      Calibration::Collect(graph, clips, progress));
  if (options.min_snr_db.has_value()) {
    SM_RETURN_IF_ERROR(calibration.Vary(graph, /*weight=*/1, progress));
    SM_RETURN_IF_ERROR(calibration.SetExam(graph, progress));
  }
  SM_ASSIGN_OR_RETURN(Candidate chosen,
                      Choose(graph, options, calibration, progress));
  const bool asks_for_bytes =
      !options.min_snr_db.has_value() &&
      std::any_of(chosen.choices.begin(), chosen.choices.end(),
                  [](const Choice& c) {
                    return IsByte(c.type.value_or(ElementType::kFloat32));
                  });
  if (asks_for_bytes) {
    // Rounding gains less than pruning from leaning on one recording.
    SM_RETURN_IF_ERROR(calibration.Vary(graph, /*weight=*/4, progress));
    SM_RETURN_IF_ERROR(
        SpareFragile(graph, options, calibration, progress, chosen.choices));
  }
  SM_ASSIGN_OR_RETURN(CompressedModel model,
                      Finish(graph, options, chosen.choices, clips.inputs));
  Graph fitted = model.graph;
  SM_RETURN_IF_ERROR(FitRounding(chosen.choices, calibration, fitted));
  SM_ASSIGN_OR_RETURN(Noise noise, calibration.NoiseOf(fitted));
  Noise plain = noise;
  if (asks_for_bytes) {
    SM_ASSIGN_OR_RETURN(plain, calibration.NoiseOf(model.graph));
  }
  if (plain.worst < noise.worst) {
    noise = plain;
  } else {
    model.graph = std::move(fitted);
  }
  model.verdict = {SnrDb(1, noise.held_out), calibration.held_out_steps(),
                   calibration.IsScarce(), chosen.by_magnitude};
  if (options.min_snr_db.has_value())
    model.verdict->isa = options.isa.value_or(ActiveIsaKind());
  model.distortions = Distortions(
      graph, chosen.choices, model.graph,
      [&](size_t layer, const Linear& exact, const Linear& approximate) {
        const Moments& seen = calibration.layers()[layer].held_out;
        return SnrDb(OutputPower(exact, seen),
                     ErrorPower(exact, approximate, seen));
      });
  return model;
}

}  // namespace sparse_matmul::internal
