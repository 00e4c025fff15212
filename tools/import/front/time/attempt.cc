#include "tools/import/front/time/attempt.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "layers/limits.h"
#include "numerics/platform/errors.h"
#include "numerics/platform/status_macros.h"
#include "tools/import/front/emitter.h"
#include "tools/import/front/layers/constants.h"
#include "tools/import/front/layers/integers.h"
#include "tools/import/front/live_elements.h"
#include "tools/import/front/tensor.h"
#include "tools/import/front/time/frames.h"
#include "tools/import/front/time/time_axis.h"
#include "tools/import/front/traced_batch.h"

namespace sparse_matmul::internal::importer {
namespace {

// All attempts together may do this many times the work that one may.
constexpr int64_t kFullAttempts = 8;

absl::StatusOr<Tensor> AsOutput(const Context& context, Tensor y,
                                const Inputs& inputs) {
  if (y.items) return Invalid("it is a list of tensors");
  if (y.size() == 0) return Invalid("it is empty");
  if (AnyLength(y.elements())) return UsesLength();
  // Frames that follow the last step's would come if further steps did.
  if (y.time && y.time->after > 0 && y.time->extra() <= 0 && MayWait(context))
    context.findings.waits = true;
  if (y.time &&
      (y.time->before > 0 ||
       (y.time->after > 0 && !(context.findings.waits && MayWait(context))))) {
    return MixesSteps("padding leaves it with frames that belong to no step");
  }
  if (inputs.traced_batch != 0) {
    SM_ASSIGN_OR_RETURN(const Tensor row, FromBatch(y, inputs.traced_batch));
    y = WithType(row, TypeOf(y));
  }
  SM_RETURN_IF_ERROR(CheckShape(y.shape, kMaxDimension));
  return y;
}

// Says what becomes of the input's axes, and returns its port.
PortShape DescribeInput(const StepInput& input, const Tensor& x,
                        std::vector<std::string>& notes) {
  PortShape port{x.shape, x.time.has_value(), input.initial};
  const auto note = [&](const auto&... text) {
    notes.push_back(absl::StrCat(Describe("input", input.name), ": ", text...));
  };
  if (x.time) {
    note(input.time_axis ? "axis " : "dynamic axis ", x.time->axis,
         " is time, ",
         x.frames() == 1 ? "one frame" : absl::StrCat(x.frames(), " frames"),
         " a step");
  }
  bool has_fixed_time = input.has_fixed_time;
  for (const OpenAxis& open : input.open_axes) {
    if (x.has_time_on(open.axis)) continue;
    if (open.given) {
      has_fixed_time = has_fixed_time || IsNamedLikeTime(open);
    } else {
      note("dynamic axis ", open.axis, " is set to 1");
      port.is_sequence = port.is_sequence || IsNamedLikeTime(open);
    }
  }
  if (has_fixed_time && !x.time) {
    note("its length is fixed, so each step is a sequence of its own");
  }
  return port;
}

// A frame that has no meaning must not be infinite or NaN, which a step would
// report. A history of zeros makes it so after a division, for example.
Elements ZeroWhileWarmingUp(Emitter& emitter, const Tensor& y) {
  if (!emitter.may_be_undefined()) return y.elements();
  Findings ignored;
  return OnceBegun({emitter, ignored, ""}, y, Elements(y.size()));
}

std::string DescribeLatency(const Tensor& y, const TimeAxis& time) {
  const int64_t late = -time.before;
  const bool in_steps = late % y.frames() == 0;
  const int64_t count = in_steps ? late / y.frames() : late;
  return absl::StrCat("the model's first frame comes after ", count,
                      in_steps ? " step" : " frame", count == 1 ? "" : "s",
                      time.after > 0 ? " of looking ahead" : " of warming up",
                      ", whose outputs are to be discarded");
}

// What an attempt takes a step to be.
struct Step {
  const TimeAxes& time;
  int64_t hop;            // Its frames of each input along those axes.
  int64_t traced_frames;  // As `Inputs::traced_length`.
};

// Records the layers whose results for later frames are thrown away.
void FindLostOverlaps(const Graph& graph, Findings& findings) {
  if (findings.overlaps.empty()) return;
  const auto live = FindLiveElements(graph);
  const auto is_live = [&](Element x) {
    return !x.is_constant() && live[x.value()][x.offset()];
  };
  for (const Overlap& overlap : findings.overlaps) {
    if (is_live(overlap.head) && !is_live(overlap.tail))
      findings.missing_history.push_back(overlap.layer);
  }
}

absl::Status Run(const SourceModel& source, const Inputs& inputs,
                 const Step& step, Emitter& emitter, Work& work,
                 Attempt& attempt) {
  const auto& [time, hop, frames] = step;
  const int64_t traced_length = frames / hop;
  Findings& findings = attempt.findings;
  findings.follows_time = findings.waits = hop > 1;
  std::map<std::string, Tensor> tensors = inputs.constants;
  if (inputs.traced_batch != 0) emitter.MergeRepeatedRows();
  for (size_t i = 0; i < inputs.variables.size(); ++i) {
    const StepInput& input = inputs.variables[i];
    Shape shape = input.shape;
    if (time.count(i) != 0) shape[time.at(i)] = hop;
    SM_RETURN_IF_ERROR(CheckShape(shape, kMaxDimension));
    Tensor x(shape, emitter.AddInput(input.name, Count(shape)));
    if (time.count(i) != 0)
      x.time = TimeAxis{time.at(i), /*before=*/0, /*after=*/frames % hop};
    attempt.translation.inputs.push_back(
        DescribeInput(input, x, findings.notes));
    if (input.integer_type) {
      x = WithType(std::move(x), input.integer_type);
      emitter.set_name(input.name);
      RequireInteger(emitter, x);
      findings.notes.push_back(Describe("input", input.name) +
                               " holds integers, which a step takes as floats");
    }
    if (input.batch_axis)
      x = AsBatch(x, *input.batch_axis, inputs.traced_batch);
    work.reads += x.size();
    tensors[input.name] = std::move(x);
    SM_RETURN_IF_ERROR(emitter.CheckLimits());
  }
  const Context context{emitter, findings, "", traced_length};
  SM_ASSIGN_OR_RETURN(const std::vector<Tensor> outputs,
                      source.evaluate(tensors, context, work));
  for (size_t i = 0; i < outputs.size(); ++i) {
    const std::string what = Describe("output", source.outputs[i]);
    const absl::StatusOr<Tensor> checked =
        AsOutput(context, outputs[i], inputs);
    if (!checked.ok()) {
      AddRefusal(findings, what, checked.status());
      continue;
    }
    const Tensor& y = *checked;
    emitter.set_name(source.outputs[i]);
    if (IsComputedInteger(y)) RequireInRange(emitter, y);
    Elements elements = y.elements();
    const TimeAxis along = y.time.value_or(TimeAxis{});
    if (along.before < 0) {
      elements = ZeroWhileWarmingUp(emitter, y);
      findings.notes.push_back(what + ": " + DescribeLatency(y, along));
    }
    emitter.AddOutput(
        source.outputs[i], elements,
        static_cast<double>(-along.before) / static_cast<double>(y.frames()));
    // On one frame, a state that is made from it has the time axis too.
    attempt.translation.outputs.push_back(
        {y.shape, y.time && traced_length != 1});
    SM_RETURN_IF_ERROR(emitter.CheckLimits());
  }
  attempt.translation.requirements_hold = emitter.JoinRequirements();
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Attempt> Attempts::Try(const TimeAxes& time,
                                      int64_t traced_length) {
  SM_ASSIGN_OR_RETURN(Attempt first, TryHop(time, 1, traced_length));
  int64_t hop = first.findings.hop_factor;
  // A length of one step would not show where the time axis goes.
  for (int64_t factor = hop; factor > 1 && hop <= kMaxImportHistory &&
                             (traced_length == 0 || traced_length >= 2 * hop);
       hop *= factor) {
    SM_ASSIGN_OR_RETURN(Attempt longer, TryHop(time, hop, traced_length));
    // Otherwise the model only computes with its length, which may be any.
    if (longer.Succeeded() && longer.findings.groups_frames) return longer;
    factor = longer.findings.hop_factor;
    // These no longer blame the stride.
    if (!longer.findings.refusals.empty())
      first.findings.refusals = std::move(longer.findings.refusals);
  }
  return first;
}

absl::StatusOr<Attempt> Attempts::TryHop(const TimeAxes& time, int64_t hop,
                                         int64_t traced_length) {
  SM_RETURN_IF_ERROR(
      CheckWork({total_.elements / kFullAttempts, total_.reads / kFullAttempts,
                 total_.visits / kFullAttempts},
                source_.stored_elements));
  Attempt attempt;
  attempt.is_one_frame = traced_length == 1;
  attempt.findings.refusals = inputs_.refusals;
  Emitter emitter;
  Work work;
  attempt.status =
      Run(source_, inputs_, {time, hop, traced_length}, emitter, work, attempt);
  if (absl::IsResourceExhausted(attempt.status) &&
      attempt.findings.refusals.empty()) {
    return attempt.status;
  }
  total_.elements += work.elements;
  total_.reads += work.reads;
  total_.visits += work.visits;
  Translation& translation = attempt.translation;
  translation.graph = std::move(emitter).Release();
  if (attempt.Succeeded())
    FindLostOverlaps(translation.graph, attempt.findings);
  translation.notes = WithoutRepeats(attempt.findings.notes);
  translation.recurrences = std::move(attempt.findings.recurrences);
  translation.graph.description.rounds_inputs = attempt.findings.rounds_inputs;
  translation.has_clamps = attempt.findings.has_clamps;
  return attempt;
}

absl::StatusOr<Attempt> Attempts::Stream(const TimeAxes& time) {
  const bool fixed = std::any_of(time.begin(), time.end(), [&](auto place) {
    const std::vector<OpenAxis>& axes =
        inputs_.variables[place.first].open_axes;
    return std::none_of(axes.begin(), axes.end(), [&](const OpenAxis& open) {
      return open.axis == place.second;
    });
  });
  if (fixed) return Try(time, std::max<int64_t>(inputs_.traced_length, 1));
  SM_ASSIGN_OR_RETURN(Attempt attempt, Try(time));
  // An axis may be dynamic in name only.
  if (RunsOnOneFrame(attempt.findings)) return Try(time, 1);
  return attempt;
}

bool RunsOnOneFrame(const Findings& findings) {
  return (findings.needs_one_frame || !findings.caches.empty()) &&
         findings.mixing.empty();
}

}  // namespace sparse_matmul::internal::importer
