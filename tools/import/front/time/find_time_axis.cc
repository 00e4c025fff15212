#include "tools/import/front/time/find_time_axis.h"

#include <algorithm>
#include <cstddef>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "layers/model/graph/graph.h"
#include "numerics/platform/errors.h"
#include "numerics/platform/status_macros.h"
#include "tools/import/front/context.h"
#include "tools/import/front/state/state_names.h"
#include "tools/import/front/time/attempt.h"
#include "tools/import/front/time/one_frame.h"

namespace sparse_matmul::internal::importer {
namespace {

// The dynamic axes that share a name, and so a size.
struct DynamicAxis {
  TimeAxes places;
  OpenAxis first;
  bool given = false;    // --shape gives it a size of 1.
  bool chosen = false;   // --time-axis names it.
  bool ignored = false;  // --time-axis says that it is not time.
};

std::vector<DynamicAxis> FindDynamicAxes(const Inputs& inputs) {
  std::vector<DynamicAxis> axes;
  std::map<std::string, size_t> by_name;
  for (size_t i = 0; i < inputs.variables.size(); ++i) {
    const StepInput& input = inputs.variables[i];
    for (const OpenAxis& open : input.open_axes) {
      // A name that one input repeats, such as "?", is no name.
      const bool named =
          !open.name.empty() &&
          std::count_if(input.open_axes.begin(), input.open_axes.end(),
                        [&](const OpenAxis& other) {
                          return other.name == open.name;
                        }) == 1;
      const size_t place =
          named ? by_name.emplace(open.name, axes.size()).first->second
                : axes.size();
      if (place == axes.size()) axes.push_back({{}, open});
      DynamicAxis& axis = axes[place];
      axis.places[i] = open.axis;
      axis.given = axis.given || open.given;
      axis.chosen = axis.chosen || input.time_axis == open.axis;
      axis.ignored = axis.ignored || input.stands_alone;
    }
  }
  return axes;
}

bool Includes(const TimeAxes& time, const DynamicAxis& axis) {
  return std::includes(time.begin(), time.end(), axis.places.begin(),
                       axis.places.end());
}

// Some exporters give every axis a name of its own. This adds the same axis of
// the inputs that have the same rank and dynamic axes.
TimeAxes WithLikeInputs(const Inputs& inputs, TimeAxes time) {
  const auto [first, axis] = *time.begin();
  const StepInput& model = inputs.variables[first];
  for (size_t i = 0; i < inputs.variables.size(); ++i) {
    const StepInput& input = inputs.variables[i];
    if (input.shape.size() == model.shape.size() && !input.stands_alone &&
        std::equal(input.open_axes.begin(), input.open_axes.end(),
                   model.open_axes.begin(), model.open_axes.end(),
                   [](const OpenAxis& a, const OpenAxis& b) {
                     return a.axis == b.axis;
                   })) {
      time.emplace(i, axis);
    }
  }
  return time;
}

// Replaces each value with the largest input that it is computed from. Inputs
// have the same values in every attempt.
std::map<int, std::string> TracedToInputs(
    const Graph& graph, const std::map<int, std::string>& values) {
  std::vector<int> source(graph.value_sizes.size(), -1);
  for (const Port& input : graph.inputs) source[input.value] = input.value;
  for (const Node& node : graph.nodes) {
    int largest = -1;
    for (const int input : node.inputs) {
      const int each = source[input];
      if (each >= 0 && (largest < 0 ||
                        graph.value_sizes[each] > graph.value_sizes[largest])) {
        largest = each;
      }
    }
    for (const int output : node.outputs) source[output] = largest;
  }
  std::map<int, std::string> inputs;
  for (const auto& [value, node] : values) {
    if (source[value] >= 0) inputs.emplace(source[value], node);
  }
  return inputs;
}

class Search {
 public:
  Search(const SourceModel& source, const Inputs& inputs)
      : source_(source), inputs_(inputs), attempts_(source, inputs) {}

  absl::StatusOr<Translation> Run() {
    const std::vector<DynamicAxis> axes = FindDynamicAxes(inputs_);
    for (size_t i = 0; i < inputs_.variables.size(); ++i) {
      if (const auto axis = inputs_.variables[i].time_axis) time_[i] = *axis;
    }
    const bool chosen = !time_.empty();
    for (const DynamicAxis& axis : axes) {
      if (axis.chosen) time_.insert(axis.places.begin(), axis.places.end());
    }
    for (const DynamicAxis& axis : axes) {
      if (axis.chosen || axis.ignored || (chosen && axis.given) ||
          Includes(time_, axis)) {
        continue;
      }
      // A traced length in the shapes would hide what is done with a batch.
      if (inputs_.traced_length > 1 &&
          (axis.first.axis == 0 || IsNamedLikeBatch(axis.first))) {
        continue;
      }
      SM_RETURN_IF_ERROR(Examine(axis));
    }
    const bool is_settled =
        !time_.empty() ||
        std::any_of(axes.begin(), axes.end(),
                    [](const DynamicAxis& axis) { return axis.given; }) ||
        std::any_of(inputs_.variables.begin(), inputs_.variables.end(),
                    [](const StepInput& x) { return x.has_fixed_time; });
    for (const auto& [axis, findings] : failures_) {
      if (!Includes(time_, axis)) {
        SM_RETURN_IF_ERROR(Judge(axis, findings, is_settled));
      }
    }
    SM_ASSIGN_OR_RETURN(Attempt attempt, FinalAttempt(chosen));
    if (attempt.Succeeded() && attempt.findings.waits)
      SM_RETURN_IF_ERROR(FollowOtherInputs(attempt));
    return Finish(std::move(attempt), chosen);
  }

 private:
  std::string NameOf(size_t input, int axis) const {
    return absl::StrCat("Axis ", axis, " of ",
                        Describe("input", inputs_.variables[input].name));
  }

  // Tries the axis as time, and takes it if anything runs along it.
  absl::Status Examine(const DynamicAxis& axis) {
    TimeAxes time = axis.places;
    SM_ASSIGN_OR_RETURN(Attempt attempt, attempts_.Try(time));
    if (const TimeAxes like = WithLikeInputs(inputs_, time);
        !attempt.Succeeded() && attempt.findings.follows_time && like != time) {
      SM_ASSIGN_OR_RETURN(Attempt together, attempts_.Try(like));
      if (together.Succeeded()) {
        attempt = std::move(together);
        time = like;
      }
    }
    Findings& found = attempt.findings;
    // A user who gave its size has accepted a model of one frame.
    if (axis.given && (!attempt.Succeeded() || found.waits))
      return absl::OkStatus();
    if (!attempt.Succeeded()) {
      found.carried.insert(found.caches.begin(), found.caches.end());
      found.carried = TracedToInputs(attempt.translation.graph, found.carried);
      failures_.emplace_back(axis, std::move(found));
    } else if (!found.follows_time) {
      if (!axis.given && !independent_) independent_ = time;
    } else if (!axis.given || !IsNamedLikeBatch(axis.first)) {
      for (const auto& [input, place] : time) {
        if (time_.emplace(input, place).first->second == place) continue;
        return CannotConvert(
            {absl::StrCat(NameOf(input, place),
                          " is dynamic, and layers run along it as well "
                          "as along axis ",
                          time_[input],
                          ". Only one can be time, so export "
                          "the model with the other one fixed")});
      }
      needs_carrying_ = needs_carrying_ || !axis.given;
      stream_ =
          time_ == time ? std::optional(std::move(attempt)) : std::nullopt;
    }
    return absl::OkStatus();
  }

  // Whether an axis that cannot be streamed may be set to 1. If `is_settled`,
  // another axis has shown what a step is.
  absl::Status Judge(const DynamicAxis& axis, const Findings& found,
                     bool is_settled) {
    if (RunsOnOneFrame(found)) {
      for (const std::string& node : found.stateful_nodes)
        lost_.push_back({node});
      carried_.insert(found.carried.begin(), found.carried.end());
      return absl::OkStatus();
    }
    if (!found.caches.empty()) return Refuse(axis, found, found.mixing);
    // A name only speaks where the graph cannot be followed any further.
    const bool is_batch = IsNamedLikeBatch(axis.first) ||
                          (is_settled && !IsNamedLikeTime(axis.first));
    if (found.mixes_steps || found.follows_time ||
        (found.loses_time && !is_batch)) {
      return Refuse(axis, found, found.refusals);
    }
    return absl::OkStatus();
  }

  // --shape would cut a stream into pieces that forget one another, unless the
  // model is made to be run in pieces.
  const char* AdviceOnShape(const Findings& found) {
    if (absl::c_any_of(inputs_.variables, [](const StepInput& x) {
          return PortName(x.name).is_state;
        })) {
      return ". If its own state inputs carry all that it needs from one chunk "
             "to the next, give the size of a chunk with --shape";
    }
    // What follows a refused node is only seen on a single frame, if at all.
    const absl::StatusOr<Attempt> single = attempts_.Try({});
    if ((single.ok() && !single->findings.missing_history.empty()) ||
        found.follows_time || !found.caches.empty() || source_.may_have_memory)
      return "";
    return ". If each step is instead to be a whole input, which owes nothing "
           "to other steps, give its size with --shape";
  }

  absl::Status Refuse(const DynamicAxis& axis, const Findings& found,
                      std::vector<std::string> lines) {
    if (!found.mixes_steps && !found.loses_time) return CannotConvert(lines);
    const auto [input, place] = *axis.places.begin();
    lines.push_back(absl::StrCat(NameOf(input, place),
                                 " is dynamic, and was taken as time",
                                 AdviceOnShape(found)));
    return CannotConvert(lines);
  }

  absl::StatusOr<Attempt> FinalAttempt(bool chosen) {
    if (chosen) return attempts_.Stream(time_);
    if (stream_) return *std::move(stream_);
    SM_ASSIGN_OR_RETURN(Attempt attempt, attempts_.Try(time_));
    if (attempt.Succeeded() || !time_.empty() || !independent_) return attempt;
    // Its shapes may hold the length of an example.
    time_ = *independent_;
    return attempts_.Try(time_);
  }

  // Whether an axis of an input that is not followed may be time as well.
  bool MayBeTime(const StepInput& input, const OpenAxis& open) const {
    const auto is_batch_of = [&](auto place) {
      return absl::c_any_of(
          inputs_.variables[place.first].open_axes, [&](const OpenAxis& other) {
            return other.axis != place.second &&
                   ((!open.name.empty() && other.name == open.name) ||
                    (other.axis == 0 && open.axis == 0));
          });
    };
    return !open.given && !input.stands_alone && !IsNamedLikeBatch(open) &&
           !PortName(input.name).is_state &&
           absl::c_none_of(time_, is_batch_of);
  }

  // Once results come late, or a step has several frames, it matters whether
  // another input runs through time too.
  absl::Status FollowOtherInputs(Attempt& attempt) {
    TimeAxes time = time_;
    std::vector<std::string> doubts;
    for (size_t i = 0; i < inputs_.variables.size(); ++i) {
      const StepInput& input = inputs_.variables[i];
      const int value = attempt.translation.graph.inputs[i].value;
      if (time_.count(i) != 0 || attempt.findings.carried.count(value) != 0)
        continue;
      for (const OpenAxis& open : input.open_axes) {
        if (!MayBeTime(input, open)) continue;
        time[i] = open.axis;
        doubts.push_back(NameOf(i, open.axis) +
                         " is dynamic, but cannot be kept in step with time");
      }
    }
    if (doubts.empty()) return absl::OkStatus();
    if (time.size() == time_.size() + doubts.size()) {
      SM_ASSIGN_OR_RETURN(attempt, attempts_.Stream(time));
      time_ = time;
      if (attempt.Succeeded()) return absl::OkStatus();
    }
    doubts.emplace_back(
        "If that input never changes, give its size with --shape");
    return CannotConvert(doubts);
  }

  absl::StatusOr<Translation> Finish(Attempt attempt, bool chosen) {
    Findings& found = attempt.findings;
    if (!found.refusals.empty()) return CannotConvert(found.refusals);
    SM_RETURN_IF_ERROR(attempt.status);
    found.missing_history.insert(found.missing_history.end(), lost_.begin(),
                                 lost_.end());
    SM_RETURN_IF_ERROR(CheckNoHistoryIsMissing(attempts_, time_, attempt));
    Translation& model = attempt.translation;
    model.carried = std::move(carried_);
    if (needs_carrying_ || (chosen && !attempt.is_one_frame)) {
      model.carried.insert(found.carried.begin(), found.carried.end());
    }
    for (const Port& input : model.graph.inputs) {
      if (!attempt.is_one_frame && !found.stateful_nodes.empty() &&
          found.carried.count(input.value) == 0) {
        model.held.emplace(input.value, found.stateful_nodes.front());
      }
    }
    return std::move(model);
  }

  const SourceModel& source_;
  const Inputs& inputs_;
  Attempts attempts_;
  TimeAxes time_;
  std::optional<Attempt>
      stream_;  // The attempt along `time_`, if one was made.
  bool needs_carrying_ = false;
  // The first axis along which nothing runs.
  std::optional<TimeAxes> independent_;
  std::vector<std::pair<DynamicAxis, Findings>> failures_;
  // What the axes that are set to 1 would have needed.
  std::vector<MissingHistory> lost_;
  std::map<int, std::string> carried_;
};

}  // namespace

absl::StatusOr<Translation> FindTimeAxis(const SourceModel& source,
                                         const Inputs& inputs) {
  return Search(source, inputs).Run();
}

}  // namespace sparse_matmul::internal::importer
