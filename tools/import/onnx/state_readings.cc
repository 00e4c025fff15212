#include "tools/import/onnx/state_readings.h"

#include <algorithm>
#include <optional>
#include <string>

#include "absl/algorithm/container.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "numerics/platform/errors.h"
#include "tools/import/shell_quote.h"

namespace sparse_matmul::internal::onnx_import {
namespace {

constexpr size_t kMostShown = 40;
// Readings multiply with the inputs, so the search stops after this many.
constexpr int kMostTried = 2000;

// For each doubt, the output that feeds it, if any does.
using Reading = std::vector<std::optional<size_t>>;

size_t CountPairs(const Reading& reading) {
  return reading.size() - absl::c_count(reading, std::nullopt);
}

class Search {
 public:
  Search(const Graph& graph, const StateFlow& flow,
         const std::vector<StatePair>& settled,
         const std::vector<Doubt>& doubts)
      : graph_(graph), flow_(flow), doubts_(doubts), pairs_(settled) {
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
    if (reading_.size() == doubts_.size()) {
      ++tried_;
      if (Works()) readings_.push_back(reading_);
      return;
    }
    const Doubt& doubt = doubts_[reading_.size()];
    // One input at least is data.
    const bool may_pair = pairs_.size() + 1 < graph_.inputs.size();
    reading_.emplace_back();
    for (const size_t output : doubt.outputs) {
      if (!may_pair || taken_[output]) continue;
      reading_.back() = output;
      pairs_.push_back({doubt.input, output});
      taken_.set(output);
      Extend();
      taken_.reset(output);
      pairs_.pop_back();
    }
    reading_.back().reset();
    if (doubt.must_be_state) {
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
    for (size_t i = 0; i < doubts_.size(); ++i) {
      const std::optional<size_t> output = reading_[i];
      if (output && !doubts_[i].suggested[*output] && !useful[*output]) {
        return false;
      }
    }
    return true;
  }

  const Graph& graph_;
  const StateFlow& flow_;
  const std::vector<Doubt>& doubts_;
  std::vector<StatePair> pairs_;
  PortSet taken_;
  Reading reading_;
  std::vector<Reading> readings_;
  int tried_ = 0;
};

std::string Flags(const Graph& graph, const std::vector<Doubt>& doubts,
                  const Reading& reading) {
  std::vector<std::string> flags;
  for (size_t i = 0; i < doubts.size(); ++i) {
    const std::optional<size_t> output = reading[i];
    flags.push_back(
        "--state " +
        ShellQuote(absl::StrCat(graph.inputs[doubts[i].input].name, "=",
                                output ? graph.outputs[*output].name : "")));
  }
  return absl::StrJoin(flags, " ");
}

}  // namespace

absl::Status RefuseDoubts(const Graph& graph, const StateFlow& flow,
                          const std::vector<StatePair>& settled,
                          const std::vector<Doubt>& doubts) {
  const Search search(graph, flow, settled, doubts);
  std::vector<Reading> readings = search.readings();
  absl::c_stable_sort(readings, [](const Reading& a, const Reading& b) {
    return CountPairs(a) > CountPairs(b);
  });
  std::string misfits;
  for (const Doubt& doubt : doubts) {
    if (!doubt.is_misfit) continue;
    absl::StrAppend(&misfits, " No output can feed ",
                    Describe("input", graph.inputs[doubt.input].name),
                    ", which is named like state.");
  }
  if (search.is_complete() &&
      (readings.empty() || (CountPairs(readings[0]) == 0 && misfits.empty()))) {
    return absl::OkStatus();
  }

  const bool has_more = !search.is_complete() || readings.size() > kMostShown;
  readings.resize(std::min(readings.size(), kMostShown));
  const Reading all_data(doubts.size());
  if (!absl::c_linear_search(readings, all_data) &&
      absl::c_none_of(doubts, [](const Doubt& x) { return x.must_be_state; })) {
    readings.push_back(all_data);
  }
  std::string lines;
  for (const Reading& reading : readings) {
    absl::StrAppend(&lines, "\n  ", Flags(graph, doubts, reading));
  }
  return Invalid(
      "its names and structure do not settle which inputs are state.", misfits,
      " Add the flags of the right reading, where IN=OUT feeds an input from "
      "an output of the step before, and IN= keeps it as data:",
      lines, has_more ? "\n  There are more readings, of the same form" : "");
}

}  // namespace sparse_matmul::internal::onnx_import
