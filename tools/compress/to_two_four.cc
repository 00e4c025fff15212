#include "tools/compress/to_two_four.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>

#include "layers/files/little_endian.h"
#include "numerics/dense/parallel.h"
#include "numerics/platform/status_macros.h"
#include "tools/compress/damping.h"
#include "tools/compress/surgeon.h"

namespace sparse_matmul::internal {
namespace {

// Each matrix with all its weights, in 4x4 blocks unless it is to stay as it
// is.
std::vector<Choice> Candidates(const Graph& graph,
                               const CompressOptions& options) {
  std::vector<Choice> choices = Unpruned(graph, options);
  for (Choice& choice : choices) {
    BlockCsr& weights = choice.layer.matrix.weights;
    if (weights.block.two_four) continue;
    choice.spared =
        choices.size() > 1 && std::min(weights.rows, weights.cols) <= 4;
    if (choice.spared) continue;
    weights = Submatrix(weights, {0, weights.rows}, {0, weights.cols}, {4, 4});
  }
  return choices;
}

bool NeedsPruning(const Choice& choice) {
  return !choice.spared && !choice.layer.matrix.weights.block.two_four;
}

void DropSmallestTwo(uint8_t* four) {
  std::array<float, 4> sizes{};
  for (size_t i = 0; i < 4; ++i)
    sizes[i] = std::abs(LoadLittleEndian<float>(four, i));
  for (size_t i = 0; i < 4; ++i) {
    int ahead = 0;
    for (size_t j = 0; j < 4; ++j) {
      if (sizes[j] > sizes[i] || (sizes[j] == sizes[i] && j < i)) ++ahead;
    }
    if (ahead >= 2) StoreLittleEndian(0.0F, four, i);
  }
}

absl::Status Fit(Linear& layer, const Calibration::Layer& inputs,
                 Progress& progress) {
  const auto trial = [&](const Linear& sample, double damping) {
    Progress silent(nullptr);
    return Surgeon(inputs.fit, damping).KeepTwoFour(sample, silent);
  };
  SM_RETURN_IF_ERROR(progress.Advance(0));
  SM_ASSIGN_OR_RETURN(const double damping,
                      ChooseDamping(layer, inputs.held_out, trial));
  SM_ASSIGN_OR_RETURN(
      layer, Surgeon(inputs.fit, damping).KeepTwoFour(layer, progress));
  return absl::OkStatus();
}

}  // namespace

std::vector<Choice> KeepLargestTwo(const Graph& graph,
                                   const CompressOptions& options) {
  std::vector<Choice> choices = Candidates(graph, options);
  for (Choice& choice : choices) {
    if (!NeedsPruning(choice)) continue;
    BlockCsr& weights = choice.layer.matrix.weights;
    for (size_t at = 0; at < weights.values.size(); at += 4 * sizeof(float))
      DropSmallestTwo(&weights.values[at]);
    weights.block = kTwoFour;
  }
  return choices;
}

absl::StatusOr<std::vector<Choice>> FitTwoFour(const Graph& graph,
                                               const CompressOptions& options,
                                               const Calibration& calibration,
                                               Progress& progress) {
  std::vector<Choice> choices = Candidates(graph, options);
  size_t blocks = 0;
  for (const Choice& choice : choices) {
    if (NeedsPruning(choice))
      blocks += choice.layer.matrix.weights.block_cols.size();
  }
  if (blocks == 0) return choices;
  const auto fit = [&](int i) {
    if (!NeedsPruning(choices[i])) return absl::OkStatus();
    return Fit(choices[i].layer, calibration.layers()[i], progress);
  };
  SM_RETURN_IF_ERROR(progress.Begin("Fitting two in four", blocks));
  SM_RETURN_IF_ERROR(ParallelFor(choices.size(), fit));
  SM_RETURN_IF_ERROR(progress.End());
  return choices;
}

}  // namespace sparse_matmul::internal
