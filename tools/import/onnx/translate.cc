#include "tools/import/onnx/translate.h"

#include <map>
#include <optional>
#include <set>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "layers/limits.h"
#include "platform/errors.h"
#include "platform/status_macros.h"
#include "tools/import/onnx/call.h"
#include "tools/import/onnx/emitter.h"
#include "tools/import/onnx/evaluator.h"
#include "tools/import/onnx/look_ahead.h"
#include "tools/import/onnx/time_axis.h"
#include "tools/import/onnx/work.h"

namespace sparse_matmul::internal::onnx_import {
namespace {

// Loops, and functions that are called many times, repeat their lines.
std::vector<std::string> WithoutRepeats(const std::vector<std::string>& lines) {
  std::set<std::string> seen;
  std::vector<std::string> firsts;
  for (const std::string& line : lines) {
    if (seen.insert(line).second) firsts.push_back(line);
  }
  return firsts;
}

absl::Status CheckOutput(const Tensor& y) {
  if (y.size() == 0) return Invalid("it is empty");
  if (AnyLength(y.elements())) return UsesLength();
  if (y.time && (y.time->before > 0 || y.time->after > 0)) {
    return MixesSteps("padding leaves it with frames that belong to no step");
  }
  return CheckShape(y.shape, kMaxDimension);
}

// One evaluation of the graph, with one choice of time axis.
class Attempt {
 public:
  // `time` is an axis of `leader`, or null.
  Attempt(const OnnxFile& file, const Inputs& inputs, const StepInput& leader,
          const OpenAxis* time)
      : leader_(leader), time_(time) {
    findings_.refusals = inputs.refusals;
    status_ = Run(file, inputs);
  }

  // Whether something runs along the chosen axis. A user who gave its size has
  // accepted a model that only works on one frame at a time.
  bool FollowsTime() const {
    return findings_.follows_time && (!time_->given || Succeeded());
  }

  // Whether the axis is unlikely to be a batch, and a stream cannot run on it.
  bool MixesTime() const { return findings_.mixes_steps && IsLikelyTime(); }

  // The same, but the graph may still run on one frame at a time.
  bool LostTime() const { return !Succeeded() && IsLikelyTime(); }

  // Whether the stream keeps something that the model does not carry itself.
  bool KeepsHistory() const { return emitter_.has_state(); }

  bool Succeeded() const { return status_.ok() && findings_.refusals.empty(); }

  // For a graph that runs on one frame at a time, though it has a time axis.
  void RefuseForgetfulNodes() {
    for (const std::string& node : findings_.forgetful) {
      findings_.refusals.push_back(
          node +
          ": it needs earlier frames, but the time axis cannot be followed to "
          "it. Give it state inputs, or use --shape to make each step a "
          "sequence of its own");
    }
  }

  absl::StatusOr<Translation> Finish() && {
    if (!findings_.refusals.empty()) {
      return Invalid("it cannot be converted:\n  ",
                     absl::StrJoin(WithoutRepeats(findings_.refusals), "\n  "),
                     Advice());
    }
    SM_RETURN_IF_ERROR(status_);
    result_.graph = std::move(emitter_).Release();
    if (time_ != nullptr && !time_->given) result_.carried = findings_.carried;
    result_.recurrences = std::move(findings_.recurrences);
    result_.notes = WithoutRepeats(findings_.notes);
    return std::move(result_);
  }

 private:
  bool IsLikelyTime() const {
    return !time_->given && (time_->axis > 0 || IsNamedLikeTime(*time_));
  }

  std::string Advice() const {
    if (time_ == nullptr || !findings_.mixes_steps) return "";
    return absl::StrCat("\n  Axis ", time_->axis, " of ",
                        Describe("input", leader_.name),
                        " was taken as time. If it lies within one step, give "
                        "its size with --shape");
  }

  Tensor AddInput(const StepInput& input) {
    Tensor x(input.shape, emitter_.AddInput(input.name, Count(input.shape)));
    if (time_ != nullptr) {
      if (const auto axis = MatchingAxis(input, leader_, *time_)) {
        x.time = TimeAxis{*axis};
      }
    }
    PortShape& port = result_.inputs.emplace_back(PortShape{x.shape});
    const auto note = [&](const auto&... text) {
      findings_.notes.push_back(
          absl::StrCat(Describe("input", input.name), ": ", text...));
    };
    bool has_fixed_time = input.has_fixed_time;
    for (const OpenAxis& open : input.open_axes) {
      if (x.has_time_on(open.axis)) {
        note("dynamic axis ", open.axis, " is time, one frame a step");
        port.is_sequence = true;
      } else if (open.given) {
        has_fixed_time = has_fixed_time || IsNamedLikeTime(open);
      } else {
        note("dynamic axis ", open.axis, " is set to 1");
        port.is_sequence = port.is_sequence || IsNamedLikeTime(open);
      }
    }
    if (has_fixed_time) {
      note("its length is fixed, so each step is a sequence of its own");
    }
    return x;
  }

  void AddOutput(const std::string& name, const Tensor& y) {
    const std::string what = Describe("output", name);
    if (const absl::Status status = CheckOutput(y); !status.ok()) {
      findings_.mixes_steps = findings_.mixes_steps || IsAboutTime(status);
      findings_.refusals.push_back(absl::StrCat(what, ": ", status.message()));
      return;
    }
    if (y.time && y.time->before < 0) {
      findings_.notes.push_back(absl::StrCat(
          what, ": the model's first frame comes after ", -y.time->before,
          " steps of warming up, whose outputs are to be discarded"));
    }
    emitter_.AddOutput(name, y.elements());
    result_.outputs.push_back({y.shape, y.time.has_value()});
  }

  absl::Status Run(const OnnxFile& file, const Inputs& inputs) {
    std::map<std::string, Tensor> tensors = inputs.constants;
    for (const StepInput& input : inputs.variables) {
      tensors[input.name] = AddInput(input);
      SM_RETURN_IF_ERROR(emitter_.CheckLimits());
    }
    Work work;
    SM_ASSIGN_OR_RETURN(const std::vector<Tensor> outputs,
                        Evaluate(file, tensors, emitter_, findings_, work));
    for (size_t i = 0; i < outputs.size(); ++i) {
      AddOutput(file.graph.outputs[i], outputs[i]);
      SM_RETURN_IF_ERROR(emitter_.CheckLimits());
    }
    return absl::OkStatus();
  }

  const StepInput& leader_;
  const OpenAxis* time_;
  Emitter emitter_;
  Findings findings_;
  Translation result_;
  absl::Status status_;
};

}  // namespace

absl::StatusOr<Translation> Translate(const OnnxFile& file,
                                      const Inputs& inputs, size_t leader) {
  SM_RETURN_IF_ERROR(CheckWork(LookAhead(file, inputs), file));
  const StepInput none;
  const StepInput& first =
      leader < inputs.variables.size() ? inputs.variables[leader] : none;
  std::vector<std::pair<const StepInput*, const OpenAxis*>> choices;
  std::set<std::string> names;
  // A batch axis more often comes first, so it is tried last.
  for (auto axis = first.open_axes.rbegin(); axis != first.open_axes.rend();
       ++axis) {
    names.insert(axis->name);
    if (!IsNamedLikeBatch(*axis)) choices.emplace_back(&first, &*axis);
  }
  for (const StepInput& input : inputs.variables) {
    for (const OpenAxis& axis : input.open_axes) {
      if (IsNamedLikeTime(axis) && names.insert(axis.name).second) {
        choices.emplace_back(&input, &axis);
      }
    }
  }
  std::optional<absl::StatusOr<Translation>> refusal;
  bool lost_time = false;
  for (const auto& [input, axis] : choices) {
    Attempt attempt(file, inputs, *input, axis);
    if (attempt.FollowsTime()) return std::move(attempt).Finish();
    lost_time = lost_time || attempt.LostTime();
    if (attempt.MixesTime() && !refusal) refusal = std::move(attempt).Finish();
  }
  if (refusal) return *std::move(refusal);
  // Whatever its name, an axis is no batch if earlier frames of it are needed.
  for (const OpenAxis& axis : first.open_axes) {
    if (!IsNamedLikeBatch(axis) || axis.given) continue;
    Attempt attempt(file, inputs, first, &axis);
    if (!attempt.KeepsHistory()) continue;
    if (attempt.Succeeded()) return std::move(attempt).Finish();
    lost_time = true;
  }
  Attempt timeless(file, inputs, first, nullptr);
  if (lost_time) timeless.RefuseForgetfulNodes();
  return std::move(timeless).Finish();
}

}  // namespace sparse_matmul::internal::onnx_import
