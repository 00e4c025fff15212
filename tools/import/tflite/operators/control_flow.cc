// Resource variables, and the operators that run subgraphs.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <string>
#include <utility>
#include <vector>

#include "layers/limits.h"
#include "numerics/platform/errors.h"
#include "numerics/platform/status_macros.h"
#include "tools/import/front/layers/broadcast.h"
#include "tools/import/front/layers/constants.h"
#include "tools/import/front/layers/indexing.h"
#include "tools/import/front/layers/logic.h"
#include "tools/import/front/layers/loop.h"
#include "tools/import/front/time/time_axis.h"
#include "tools/import/front/time/traced_length.h"
#include "tools/import/tflite/call.h"

namespace sparse_matmul::internal::importer::tflite_reader {
namespace {

absl::Status RunVarHandle(Call& call) {
  return call.Yield(call.session.variables.HandleOf(VariableName(call.node)));
}

absl::Status RunReadVariable(Call& call) {
  Variables& variables = call.session.variables;
  SM_ASSIGN_OR_RETURN(const std::string name, variables.NameOf(call.input(0)));
  return call.Yield(variables.Read(call.context, name));
}

absl::Status RunAssignVariable(Call& call) {
  Variables& variables = call.session.variables;
  SM_ASSIGN_OR_RETURN(const std::string name, variables.NameOf(call.input(0)));
  return variables.Assign(call.context, name, call.input(1));
}

absl::Status RunCallOnce(Call& call) {
  call.session.variables.set_initialising(true);
  const auto done = call.session.run(
      OrDefault(call.table().options_as_CallOnce()).first(), {});
  call.session.variables.set_initialising(false);
  return done.status();
}

absl::StatusOr<Tensors> InputsFrom(const Call& call, size_t first) {
  Tensors inputs;
  for (size_t i = first; i < call.inputs.size(); ++i) {
    if (!call.has(i)) return Invalid("input ", i, " is missing");
    inputs.push_back(call.input(i));
  }
  return inputs;
}

// A step computes both branches of a computed condition.
absl::Status RunIf(Call& call) {
  const auto& branches = OrDefault(call.table().options_as_If());
  SM_ASSIGN_OR_RETURN(const Tensors inputs, InputsFrom(call, 1));
  Tensor condition = call.input(0);
  if (condition.size() != 1 || condition.is_constant() || condition.time) {
    SM_ASSIGN_OR_RETURN(const bool taken, IsTrue(condition));
    return call.YieldAll(
        call.session.run(taken ? branches.first() : branches.second(), inputs));
  }
  const int64_t assignments = call.session.variables.assignments();
  SM_ASSIGN_OR_RETURN(const Tensors yes,
                      call.session.run(branches.first(), inputs));
  SM_ASSIGN_OR_RETURN(const Tensors no,
                      call.session.run(branches.second(), inputs));
  if (assignments != call.session.variables.assignments())
    return Invalid(
        "its condition is computed, so its branches cannot assign variables");
  condition.shape.clear();
  for (size_t i = 0; i < std::min(yes.size(), no.size()); ++i) {
    if (yes[i].FullShape() != no[i].FullShape() || yes[i].items || no[i].items)
      return Invalid(
          "its condition is computed, so its branches must give tensors of the "
          "same shapes");
    if (AnyLength(yes[i].elements()) || AnyLength(no[i].elements()))
      return UsesLength();
    SM_RETURN_IF_ERROR(
        call.Yield(ChooseWhere(call.context, condition, yes[i], no[i])));
  }
  return absl::OkStatus();
}

// How converters write a recurrent layer that they do not fuse.
class While {
 public:
  While(Call& call, const schema::Integers& subgraphs)
      : call_(call),
        subgraphs_(subgraphs),
        body_(call.session.file.subgraphs[subgraphs.second()]) {}

  absl::StatusOr<Tensors> Unroll(Tensors carried) const {
    const Tensors first = carried;
    int turns = 0;
    for (;; ++turns) {
      SM_ASSIGN_OR_RETURN(const bool proceed, GoesOn(carried));
      if (!proceed) break;
      if (turns == kMaxNodes) return Invalid("it has too many turns to unroll");
      SM_ASSIGN_OR_RETURN(carried, Turn(carried));
    }
    for (size_t i = 0; i < first.size(); ++i) {
      if (!IsState(i, first[i]) || carried[i].is_constant()) continue;
      call_.context.findings.recurrences.push_back(
          {first[i].elements(), carried[i].elements()});
      if (turns == 1 && first[i].is_constant())
        RecordMissingHistory(call_.context, carried[i]);
    }
    return carried;
  }

  // Runs one turn a step. That is the last, on sequences whose other frames are
  // NaN, so a body that reads them is found out.
  absl::StatusOr<Tensors> Stream(Tensors carried) const {
    const Context& context = call_.context;
    const int64_t turns = context.traced_length;
    if (turns == 0) return UsesLength();
    SM_RETURN_IF_ERROR(SkipToLastTurn(turns, carried));
    const Tensors before = carried;
    for (size_t i = 0; i < carried.size(); ++i) {
      Tensor& x = carried[i];
      if (x.time || x.time_is_hidden) {
        SM_ASSIGN_OR_RETURN(x, AsLastFrame(x, turns));
      } else if (IsState(i, x) && x.is_constant() && x.size() > 0) {
        RecordKeptState(context);
        x = ShapedLike(
            x, context.emitter.AddState(absl::StrCat(".", i), x.elements()));
      } else if (IsState(i, x)) {
        RequireCarried(context, x.elements());
      }
    }
    SM_ASSIGN_OR_RETURN(const bool proceeds, GoesOn(carried));
    SM_ASSIGN_OR_RETURN(Tensors results, Turn(carried));
    SM_ASSIGN_OR_RETURN(const bool proceeds_again, GoesOn(results));
    if (!proceeds || proceeds_again)
      return LosesTime("it does not run over the time axis");
    context.findings.follows_time = true;
    for (size_t i = 0; i < results.size(); ++i) {
      SM_ASSIGN_OR_RETURN(results[i],
                          AsResult(i, before[i], carried[i], results[i]));
    }
    return results;
  }

 private:
  absl::StatusOr<bool> GoesOn(const Tensors& carried) const {
    SM_ASSIGN_OR_RETURN(const Tensors verdict,
                        call_.session.run(subgraphs_.first(), carried));
    if (verdict.size() != 1)
      return Invalid("its condition must be one constant");
    return IsTrue(verdict[0]);
  }

  absl::StatusOr<Tensors> Turn(const Tensors& carried) const {
    return call_.session.run(subgraphs_.second(), carried);
  }

  bool Changes(size_t i) const { return body_.inputs[i] != body_.outputs[i]; }

  // The body computes with it. It only moves a list that it collects results
  // in.
  bool IsState(size_t i, const Tensor& x) const {
    return Changes(i) && !x.integral &&
           std::any_of(body_.nodes.begin(), body_.nodes.end(),
                       [&](const FileNode& node) {
                         const Operator* op = FindOperator(node.code);
                         return op != nullptr &&
                                op->kind == Operator::Kind::kComputes &&
                                std::count(node.inputs.begin(),
                                           node.inputs.end(),
                                           body_.inputs[i]) > 0;
                       });
  }

  absl::Status SkipToLastTurn(int64_t turns, Tensors& carried) const {
    for (size_t i = 0; i < carried.size(); ++i) {
      Tensor& x = carried[i];
      if (!Changes(i) || !x.integral || x.integer_type.is_boolean()) continue;
      if (x.elements() != Elements(1))
        return MixesSteps("it counts something other than its turns");
      x = WithType(ShapedLike(x, {Element::Integer(turns - 1)}), TypeOf(x));
    }
    return absl::OkStatus();
  }

  absl::StatusOr<Tensor> AsLastFrame(const Tensor& x, int64_t turns) const {
    if (turns == 1) return HideTime(x);
    if (!x.has_time_on(0) || x.frames() != 1 || x.time->before != 0 ||
        x.time->after != 0)
      return MixesSteps("its turns are not the frames of the time axis");
    SM_RETURN_IF_ERROR(call_.context.CheckSize({turns, x.size()}));
    std::vector<int64_t> frames(turns, kOutside);
    frames.back() = 0;
    return WithType(
        TakeIndices({x.shape, x.elements()}, 0, std::move(frames),
                    Element::Number(std::numeric_limits<double>::quiet_NaN())),
        TypeOf(x));
  }

  // Item `i` was `given` to the node, `fed` to the body, and came out as `y`.
  absl::StatusOr<Tensor> AsResult(size_t i, const Tensor& given,
                                  const Tensor& fed, Tensor y) const {
    const Context& context = call_.context;
    if (!Changes(i)) return given;
    if (y.is_constant()) return y;
    if (IsState(i, given)) {
      if (y.shape != given.shape || given.time)
        return MixesSteps("what it carries cannot be state");
      if (given.is_constant())
        context.emitter.SetNext(fed.elements(), y.elements());
      context.findings.recurrences.push_back({fed.elements(), y.elements()});
    } else if (y.rank() > 0 && y.shape[0] == context.traced_length) {
      y = TakeIndices(y, 0, {context.traced_length - 1});
      y.time = TimeAxis{};
      return y;
    }
    y.from_last_step = context.traced_length > 1;
    return y;
  }

  Call& call_;
  const schema::Integers& subgraphs_;
  const Subgraph& body_;
};

absl::Status RunWhile(Call& call) {
  const auto& subgraphs = OrDefault(call.table().options_as_While());
  SM_ASSIGN_OR_RETURN(Tensors carried, InputsFrom(call, 0));
  const std::vector<Subgraph>& all = call.session.file.subgraphs;
  const auto body = static_cast<size_t>(subgraphs.second());
  if (body >= all.size() || all[body].inputs.size() != carried.size() ||
      all[body].outputs.size() != carried.size())
    return Invalid("its body does not fit its inputs");
  const bool streams = std::any_of(
      carried.begin(), carried.end(),
      [](const Tensor& x) { return x.time.has_value() || x.time_is_hidden; });
  const While loop(call, subgraphs);
  return call.YieldAll(streams ? loop.Stream(std::move(carried))
                               : loop.Unroll(std::move(carried)));
}

}  // namespace

std::string VariableName(const FileNode& node) {
  const auto& options = OrDefault(node.table->options_as_Variable());
  const std::string container = flatbuffers::GetString(options.container());
  return absl::StrCat(container, container.empty() ? "" : "/",
                      flatbuffers::GetString(options.name()));
}

std::vector<Operator> ControlFlowOperators() {
  constexpr auto kOther = Operator::Kind::kOther;
  return {
      {142, "VAR_HANDLE", RunVarHandle, 0, kOther},
      {143, "READ_VARIABLE", RunReadVariable, 1, kOther},
      {144, "ASSIGN_VARIABLE", RunAssignVariable, 2, kOther},
      {129, "CALL_ONCE", RunCallOnce, 0, kOther},
      {118, "IF", RunIf, 1, kOther},
      {119, "WHILE", RunWhile, 0, kOther},
  };
}

}  // namespace sparse_matmul::internal::importer::tflite_reader
