#include "tools/import/front/time/one_frame.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "tools/import/front/context.h"
#include "tools/import/front/inputs.h"
#include "tools/import/front/shell_quote.h"
#include "tools/import/front/state/state_names.h"

namespace sparse_matmul::internal::importer {
namespace {

// A node on another axis of a stream does what it does in the whole sequence.
std::vector<std::string> NodesMissingHistory(const Findings& findings,
                                             bool is_stream) {
  std::vector<std::string> nodes;
  for (const MissingHistory& each : findings.missing_history) {
    if (!each.has_time || !is_stream) nodes.push_back(each.node);
  }
  return nodes;
}

struct Reading {
  TimeAxes time;
  std::set<std::string> stateful_nodes;
  bool misses_history = true;
  // The nodes that would keep state along an axis that cannot be followed.
  std::set<std::string> blocked_nodes = {};
};

// Gives each input in turn the axis of size 1 along which most is kept.
Reading FindStream(Attempts& attempts, Reading best) {
  const std::vector<StepInput>& inputs = attempts.inputs().variables;
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (best.time.count(i) != 0 || inputs[i].stands_alone) continue;
    TimeAxes time = best.time;
    for (int axis = static_cast<int>(inputs[i].shape.size()); axis-- > 0;) {
      if (inputs[i].shape[axis] != 1) continue;
      time[i] = axis;
      const absl::StatusOr<Attempt> attempt = attempts.Stream(time);
      if (!attempt.ok()) return best;
      const Findings& found = attempt->findings;
      std::set<std::string> stateful_nodes(found.stateful_nodes.begin(),
                                           found.stateful_nodes.end());
      if (!attempt->Succeeded()) {
        best.blocked_nodes.merge(stateful_nodes);
      } else if (stateful_nodes.size() > best.stateful_nodes.size()) {
        best = {time, std::move(stateful_nodes),
                !found.missing_history.empty()};
      }
    }
  }
  return best;
}

std::string Flag(const StepInput& input, const std::string& axis) {
  const std::string& name = input.name;
  const bool plain = std::all_of(name.begin(), name.end(), [](char c) {
    return absl::ascii_isalnum(c) || c == '_' || c == '.' || c == ':';
  });
  // A word that starts with a dash would be read as the next flag.
  return absl::StrCat(" --time-axis", name[0] == '-' ? "=" : " ",
                      plain ? name : ShellQuote(name), "=", axis);
}

}  // namespace

absl::Status CheckNoHistoryIsMissing(Attempts& attempts, const TimeAxes& time,
                                     const Attempt& attempt) {
  const Findings& found = attempt.findings;
  const std::vector<StepInput>& inputs = attempts.inputs().variables;
  const int64_t traced_length = attempts.inputs().traced_length;
  if (inputs.empty() ||
      std::any_of(inputs.begin(), inputs.end(),
                  [](const StepInput& x) { return x.stands_alone; })) {
    return absl::OkStatus();
  }
  const bool is_stream = !time.empty() && found.follows_time;
  std::vector<std::string> nodes =
      NodesMissingHistory(found, is_stream && !attempt.is_one_frame);
  if (nodes.empty() && (!found.suspects_one_frame || is_stream)) {
    return absl::OkStatus();
  }
  const TimeAxes settled = is_stream ? time : TimeAxes();
  Reading stream{settled, {}};
  if (is_stream)
    stream.stateful_nodes = {found.stateful_nodes.begin(),
                             found.stateful_nodes.end()};
  if (traced_length <= 1) stream = FindStream(attempts, std::move(stream));
  // A model with state inputs of its own seldom streams a second way.
  if (std::any_of(inputs.begin(), inputs.end(),
                  [](const StepInput& x) { return PortName(x.name).is_state; }))
    stream.blocked_nodes.clear();
  for (const auto* each : {&stream.stateful_nodes, &stream.blocked_nodes}) {
    if (nodes.empty()) nodes.assign(each->begin(), each->end());
  }
  if (nodes.empty()) return absl::OkStatus();

  for (std::string& node : nodes) {
    node +=
        ": it needs earlier frames, but sees only one and has no state input";
  }
  std::string streaming;
  std::string alone;
  for (const auto& [input, axis] : stream.time) {
    streaming += Flag(inputs[input], absl::StrCat(axis));
    if (settled.count(input) == 0) alone += Flag(inputs[input], "none");
  }
  for (size_t i = 0; i < inputs.size() && alone.empty(); ++i) {
    if (settled.count(i) == 0) alone = Flag(inputs[i], "none");
  }
  nodes.push_back(
      "If the steps are the frames of one sequence" +
      (stream.misses_history
           ? std::string(", export it with state inputs and outputs, since no "
                         "axis of its inputs can be followed as time")
           : ", keep the state with:" + streaming));
  if (!alone.empty()) {
    nodes.push_back("If each step stands alone, start afresh with:" + alone);
  }
  return CannotConvert(nodes);
}

}  // namespace sparse_matmul::internal::importer
