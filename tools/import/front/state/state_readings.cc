#include "tools/import/front/state/state_readings.h"

#include <algorithm>
#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "numerics/platform/errors.h"
#include "tools/import/front/shell_quote.h"

namespace sparse_matmul::internal::importer {
namespace {

constexpr size_t kMostShown = 40;
// Readings multiply with the inputs, so the search stops after this many.
constexpr int kMostTried = 2000;

// For each candidate, the output that feeds it, if any does.
using Reading = std::vector<std::optional<size_t>>;

size_t CountPairs(const Reading& reading) {
  return reading.size() - absl::c_count(reading, std::nullopt);
}

class Search {
 public:
  Search(const Graph& graph, const StateFlow& flow,
         const std::vector<StatePair>& settled,
         const std::vector<PossibleState>& candidates)
      : graph_(graph), flow_(flow), candidates_(candidates), pairs_(settled) {
    for (const StatePair& pair : settled) {
      if (!pair.is_result) taken_.set(pair.output);
    }
    Extend();
  }

  // Those that give a working model.
  const std::vector<Reading>& readings() const { return readings_; }
  bool is_complete() const { return tried_ < kMostTried; }

 private:
  void Extend() {
    if (!is_complete()) return;
    if (reading_.size() == candidates_.size()) {
      ++tried_;
      if (Works()) readings_.push_back(reading_);
      return;
    }
    const PossibleState& candidate = candidates_[reading_.size()];
    // One input at least is data.
    const bool may_pair = pairs_.size() + 1 < graph_.inputs.size();
    reading_.emplace_back();
    for (const size_t output : candidate.outputs) {
      if (!may_pair || taken_[output]) continue;
      reading_.back() = output;
      pairs_.push_back({candidate.input, output});
      taken_.set(output);
      Extend();
      taken_.reset(output);
      pairs_.pop_back();
    }
    reading_.back().reset();
    if (candidate.must_be_state) {
      ++tried_;
    } else {
      Extend();
    }
    reading_.pop_back();
  }

  bool Works() const {
    // The results, and the outputs that feed a state which affects one.
    PortSet useful = ~taken_;
    for (PortSet before; before != useful;) {
      before = useful;
      for (const StatePair& pair : pairs_) {
        if ((flow_.reached(pair.input) & useful).any()) useful.set(pair.output);
      }
    }
    for (size_t i = 0; i < candidates_.size(); ++i) {
      const std::optional<size_t> output = reading_[i];
      if (output && !candidates_[i].suggested[*output] && !useful[*output]) {
        return false;
      }
    }
    return true;
  }

  const Graph& graph_;
  const StateFlow& flow_;
  const std::vector<PossibleState>& candidates_;
  std::vector<StatePair> pairs_;
  PortSet taken_;
  Reading reading_;
  std::vector<Reading> readings_;
  int tried_ = 0;
};

std::string Flags(const Graph& graph,
                  const std::vector<PossibleState>& candidates,
                  const Reading& reading) {
  std::vector<std::string> flags;
  for (size_t i = 0; i < candidates.size(); ++i) {
    const std::optional<size_t> output = reading[i];
    flags.push_back(
        "--state " +
        ShellQuote(absl::StrCat(graph.inputs[candidates[i].input].name, "=",
                                output ? graph.outputs[*output].name : "")));
  }
  return absl::StrJoin(flags, " ");
}

}  // namespace

absl::Status RefuseIfAmbiguous(const Graph& graph, const StateFlow& flow,
                               const std::vector<StatePair>& settled,
                               const std::vector<PossibleState>& candidates) {
  const Search search(graph, flow, settled, candidates);
  std::vector<Reading> readings = search.readings();
  absl::c_stable_sort(readings, [](const Reading& a, const Reading& b) {
    return CountPairs(a) > CountPairs(b);
  });
  std::string unfed;
  for (const PossibleState& candidate : candidates) {
    if (!candidate.lacks_output) continue;
    absl::StrAppend(&unfed, " No output can feed ",
                    Describe("input", graph.inputs[candidate.input].name),
                    ", which is named like state.");
  }
  if (search.is_complete() &&
      (readings.empty() || (CountPairs(readings[0]) == 0 && unfed.empty()))) {
    return absl::OkStatus();
  }

  const bool has_more = !search.is_complete() || readings.size() > kMostShown;
  readings.resize(std::min(readings.size(), kMostShown));
  const Reading all_data(candidates.size());
  if (!absl::c_linear_search(readings, all_data) &&
      absl::c_none_of(candidates,
                      [](const PossibleState& x) { return x.must_be_state; })) {
    readings.push_back(all_data);
  }
  std::string lines;
  for (const Reading& reading : readings) {
    absl::StrAppend(&lines, "\n  ", Flags(graph, candidates, reading));
  }
  return Invalid(
      "its names and structure do not settle which inputs are state.", unfed,
      " Add the flags of the right reading, where IN=OUT feeds an input from "
      "an output of the step before, and IN= keeps it as data:",
      lines, has_more ? "\n  There are more readings, of the same form" : "");
}

}  // namespace sparse_matmul::internal::importer
