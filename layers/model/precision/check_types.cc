#include "layers/model/precision/check_types.h"

#include <algorithm>
#include <cstddef>
#include <utility>

#include "numerics/platform/status_macros.h"

namespace sparse_matmul::internal {
namespace {

// 54 dB on the worst signal. The aim is 50, on inputs that those only resemble.
constexpr double kMostNoise = 4e-6;

// A search runs the model once for each of this many groups of matrices.
constexpr size_t kMostGroups = 12;
// After these, whatever is still narrow becomes float32.
constexpr int kMostSearches = 6;

using Choices = std::vector<TypeChoice>;
using Findings = std::vector<Finding>;

bool IsNarrow(const TypeChoice& choice) {
  return choice.type != ElementType::kFloat32;
}

// The next more precise choice.
TypeChoice AfterFailure(TypeChoice choice, const Finding& failure) {
  const std::string cause = " fails on " + failure.signal;
  if (!choice.halves_would_pay)
    return {choice.fallback, NameOf(choice.type) + cause};
  choice.reason = "input in halves, as a whole one" + cause;
  choice.type = ElementType::kFixed16;
  choice.input = InputType::kHalves;
  choice.halves_would_pay = false;
  return choice;
}

absl::StatusOr<Findings> Try(const Graph& graph, const Choices& choices,
                             const Trial& trial) {
  SM_ASSIGN_OR_RETURN(Graph rounded, WithTypes(graph, choices));
  return trial.Run(std::move(rounded));
}

// Narrow matrices that are widened together.
struct Group {
  std::vector<size_t> matrices;
  double weights = 0;  // That a step multiplies, which their time follows.
  Findings alone;      // With all the others in float32.
};

std::vector<Group> GroupNarrowMatrices(const Graph& graph,
                                       const Choices& choices) {
  const size_t count = std::count_if(choices.begin(), choices.end(), IsNarrow);
  std::vector<Group> groups(std::min(count, kMostGroups));
  size_t matrix = 0;
  size_t grouped = 0;
  for (const Node& node : graph.nodes) {
    const auto* layer = LayerOf(node);
    if (layer == nullptr || !IsNarrow(choices[matrix++])) continue;
    Group& group = groups[grouped++ * groups.size() / count];
    group.matrices.push_back(matrix - 1);
    group.weights += static_cast<double>(layer->matrix.weights.values.size()) *
                     layer->positions;
  }
  return groups;
}

// The errors of different matrices add in power.
Findings Sum(const std::vector<Group>& groups) {
  Findings sums = groups[0].alone;
  for (size_t g = 1; g < groups.size(); ++g) {
    for (size_t i = 0; i < sums.size(); ++i)
      sums[i].noise += groups[g].alone[i].noise;
  }
  return sums;
}

// Widens the matrices that add the most noise for their size: at least one, and
// then until the rest promise to pass `trial`.
absl::Status Search(const Graph& graph, const Trial& trial, Choices& choices) {
  std::vector<Group> groups = GroupNarrowMatrices(graph, choices);
  for (Group& group : groups) {
    Choices alone(choices.size());
    for (const size_t i : group.matrices) alone[i] = choices[i];
    SM_ASSIGN_OR_RETURN(group.alone, Try(graph, alone, trial));
  }
  for (bool first = true; !groups.empty(); first = false) {
    const Findings sums = Sum(groups);
    const size_t at = PlaceOfWorst(sums);
    if (!first && sums[at].noise <= kMostNoise) break;
    // One that fails by itself has to go, whatever its size.
    const auto rank = [at](const Group& group) {
      const double noise = group.alone[at].noise;
      return std::pair(noise > kMostNoise, noise / group.weights);
    };
    const auto culprit = std::max_element(
        groups.begin(), groups.end(),
        [&](const Group& a, const Group& b) { return rank(a) < rank(b); });
    for (const size_t i : culprit->matrices)
      choices[i] = AfterFailure(choices[i], sums[at]);
    groups.erase(culprit);
  }
  return absl::OkStatus();
}

absl::StatusOr<CheckedTypes> WidenUntilPrecise(
    const Graph& graph, Choices choices, absl::Span<const float> samples) {
  const auto any_is_narrow = [&] {
    return std::any_of(choices.begin(), choices.end(), IsNarrow);
  };
  if (!any_is_narrow()) return CheckedTypes{std::move(choices), std::nullopt};
  SM_ASSIGN_OR_RETURN(const Trial trial, Trial::Create(graph, samples));
  for (int searches = 0; any_is_narrow(); ++searches) {
    SM_ASSIGN_OR_RETURN(const Findings findings, Try(graph, choices, trial));
    if (findings.empty()) {
      std::replace_if(
          choices.begin(), choices.end(), IsNarrow,
          TypeChoice{ElementType::kFloat32, "the model takes no test signal"});
      break;
    }
    const Finding& worst = findings[PlaceOfWorst(findings)];
    if (worst.noise <= kMostNoise)
      return CheckedTypes{std::move(choices), worst};
    if (searches < kMostSearches) {
      SM_RETURN_IF_ERROR(
          Search(graph, trial.Above(kMostNoise, findings), choices));
      continue;
    }
    for (TypeChoice& choice : choices) {
      if (IsNarrow(choice)) choice = AfterFailure({choice.type, ""}, worst);
    }
  }
  return CheckedTypes{std::move(choices), std::nullopt};
}

}  // namespace

absl::StatusOr<CheckedTypes> CheckTypes(const Graph& graph,
                                        const Choices& choices,
                                        absl::Span<const float> samples) {
  Choices tried = choices;
  for (TypeChoice& choice : tried) {
    if (!choice.needs_trial) choice = {};
  }
  SM_ASSIGN_OR_RETURN(CheckedTypes checked,
                      WidenUntilPrecise(graph, std::move(tried), samples));
  for (size_t i = 0; i < choices.size(); ++i) {
    if (!choices[i].needs_trial) checked.choices[i] = choices[i];
  }
  return checked;
}

}  // namespace sparse_matmul::internal
