#include "tools/compress/compress.h"

#include <algorithm>
#include <cstddef>
#include <utility>
#include <variant>

#include "absl/functional/function_ref.h"
#include "platform/errors.h"
#include "platform/status_macros.h"
#include "tools/compress/by_magnitude.h"
#include "tools/compress/by_saliency.h"
#include "tools/compress/by_snr.h"
#include "tools/compress/calibration.h"
#include "tools/compress/choice.h"
#include "tools/compress/snr.h"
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
    const auto* exact = std::get_if<Linear>(&original.nodes[node].operation);
    if (exact == nullptr) continue;
    const size_t i = distortions.size();
    const Linear& pruned = choices[i].layer;
    const auto& stored = std::get<Linear>(compressed.nodes[node].operation);
    distortions.push_back({snr(i, *exact, pruned), snr(i, pruned, stored),
                           snr(i, *exact, stored), choices[i].spared});
  }
  return distortions;
}

absl::Status CheckOptions(const CompressOptions& options) {
  if (!options.two_four() || options.sparsity == 0 || options.sparsity == 0.5)
    return absl::OkStatus();
  return Invalid(
      "2:4 removes half of the weights, so leave out --sparsity or make it "
      "0.5");
}

std::vector<Choice> PruneWithoutData(const Graph& graph,
                                     const CompressOptions& options) {
  return options.two_four() ? KeepLargestTwo(graph, options)
                            : PruneByMagnitude(graph, options);
}

struct Candidate {
  std::vector<Choice> choices;
  Graph graph;
  Verdict verdict;
};

absl::StatusOr<Candidate> Judge(const Graph& graph, std::vector<Choice> choices,
                                const Calibration& calibration) {
  SM_ASSIGN_OR_RETURN(Graph compressed, Apply(graph, choices));
  SM_ASSIGN_OR_RETURN(const Noise noise, calibration.NoiseOf(compressed));
  return Candidate{std::move(choices),
                   std::move(compressed),
                   {SnrDb(1, noise.held_out), calibration.held_out_steps(),
                    calibration.IsScarce()}};
}

absl::StatusOr<Candidate> Choose(const Graph& graph,
                                 const CompressOptions& options,
                                 const Calibration& calibration,
                                 Progress& progress) {
  if (options.min_snr_db.has_value()) {
    SM_ASSIGN_OR_RETURN(std::vector<Choice> choices,
                        CompressToSnr(graph, options, calibration, progress));
    return Judge(graph, std::move(choices), calibration);
  }
  SM_ASSIGN_OR_RETURN(
      Candidate plain,
      Judge(graph, PruneWithoutData(graph, options), calibration));
  if (!options.prunes()) return plain;
  const auto fit = options.two_four() ? FitTwoFour : PruneBySaliency;
  SM_ASSIGN_OR_RETURN(std::vector<Choice> choices,
                      fit(graph, options, calibration, progress));
  // Solved weights can outgrow their type.
  absl::StatusOr<Candidate> fitted =
      Judge(graph, std::move(choices), calibration);
  // Sparing a layer is no way to do better.
  const bool spared =
      !options.two_four() &&
      std::any_of(plain.choices.begin(), plain.choices.end(),
                  [](const Choice& choice) { return choice.spared; });
  if (fitted.ok() && (spared || fitted->verdict.snr_db >= plain.verdict.snr_db))
    return fitted;
  plain.verdict.by_magnitude = true;
  return plain;
}

}  // namespace

absl::StatusOr<CompressedModel> Compress(const Graph& graph,
                                         const CompressOptions& options) {
  SM_RETURN_IF_ERROR(CheckOptions(options));
  const std::vector<Choice> choices = PruneWithoutData(graph, options);
  CompressedModel model;
  SM_ASSIGN_OR_RETURN(model.graph, Apply(graph, choices));
  model.distortions = Distortions(
      graph, choices, model.graph,
      [](size_t /*layer*/, const Linear& exact, const Linear& approximate) {
        return SnrDb(exact.matrix, approximate.matrix);
      });
  return model;
}

absl::StatusOr<CompressedModel> Compress(const Graph& graph,
                                         const CompressOptions& options,
                                         absl::Span<const float> inputs,
                                         const ProgressSink& sink) {
  SM_RETURN_IF_ERROR(CheckOptions(options));
  Progress progress(sink);
  SM_ASSIGN_OR_RETURN(const Calibration calibration,
                      Calibration::Collect(graph, inputs, progress));
  SM_ASSIGN_OR_RETURN(Candidate chosen,
                      Choose(graph, options, calibration, progress));
  std::vector<Distortion> distortions = Distortions(
      graph, chosen.choices, chosen.graph,
      [&](size_t layer, const Linear& exact, const Linear& approximate) {
        const Moments& seen = calibration.layers()[layer].held_out;
        return SnrDb(OutputPower(exact, seen),
                     ErrorPower(exact, approximate, seen));
      });
  return CompressedModel{std::move(chosen.graph), std::move(distortions),
                         chosen.verdict};
}

}  // namespace sparse_matmul::internal
