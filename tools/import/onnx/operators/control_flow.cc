// If and Loop.

#include <cstddef>
#include <string>
#include <vector>

#include "numerics/platform/errors.h"
#include "numerics/platform/status_macros.h"
#include "tools/import/front/layers/logic.h"
#include "tools/import/front/layers/loop.h"
#include "tools/import/front/run_layer.h"
#include "tools/import/front/time/time_axis.h"
#include "tools/import/onnx/operators.h"

namespace sparse_matmul::internal::importer::onnx_reader {
namespace {

using Tensors = std::vector<Tensor>;

absl::StatusOr<Tensors> RunBranch(const Call& call, bool taken) {
  const auto& branch =
      call.node.Get(taken ? "then_branch" : "else_branch").graph;
  if (!branch) return Invalid("a branch is missing");
  return call.run_graph(*branch, {});
}

absl::StatusOr<Tensors> Choose(Context& context, const LayerInputs& inputs) {
  SM_ASSIGN_OR_RETURN(const Tensor y,
                      ChooseWhere(context, *inputs[0], *inputs[1], *inputs[2]));
  return Tensors{y};
}

// A step computes both branches, and so always takes the same time.
absl::Status RunBothBranches(Call& call) {
  Tensor condition = call.input(0);
  if (condition.time)
    return NeedsOneFrame("its condition is one frame of the time axis");
  condition.shape.clear();
  SM_ASSIGN_OR_RETURN(const Tensors yes, RunBranch(call, true));
  SM_ASSIGN_OR_RETURN(const Tensors no, RunBranch(call, false));
  if (yes.size() != no.size())
    return Invalid("its branches differ in their outputs");
  for (size_t i = 0; i < yes.size(); ++i) {
    if (yes[i].FullShape() != no[i].FullShape() || yes[i].items ||
        no[i].items) {
      return Invalid(
          "its condition is computed, so its branches must give tensors of the "
          "same shapes");
    }
    if (AnyLength(yes[i].elements()) || AnyLength(no[i].elements()))
      return UsesLength();
    Tensors chosen;
    SM_RETURN_IF_ERROR(
        RunLayer(call.context, {&condition, &yes[i], &no[i]}, Choose, chosen));
    call.outputs.push_back(chosen[0]);
  }
  return absl::OkStatus();
}

absl::Status RunIf(Call& call) {
  const Tensor& condition = call.input(0);
  if (condition.size() == 1 && !condition.is_constant())
    return RunBothBranches(call);
  SM_ASSIGN_OR_RETURN(const bool taken, IsTrue(condition));
  return call.YieldAll(RunBranch(call, taken));
}

// Whether the body hands input `i` on as it is.
bool PassesThrough(const FileGraph& body, size_t i) {
  std::string name = body.outputs[i - 1];
  for (auto node = body.nodes.rbegin(); node != body.nodes.rend(); ++node) {
    if (node->type == "Identity" && node->inputs.size() == 1 &&
        node->outputs == std::vector{name}) {
      name = node->inputs[0];
    }
  }
  return name == body.inputs[i].name;
}

absl::Status RunLoop(Call& call) {
  constexpr size_t kFirstCarried = 2;
  SM_ASSIGN_OR_RETURN(const Elements turns, call.List("", 0));
  std::vector<Tensor> carried;
  for (size_t i = kFirstCarried; i < call.inputs.size(); ++i) {
    if (!call.has(i)) return Invalid("input ", i, " is missing");
    carried.push_back(call.input(i));
  }
  const auto& body = call.node.Get("body").graph;
  if (!body || body->inputs.size() != kFirstCarried + carried.size() ||
      body->outputs.size() <= carried.size()) {
    return Invalid("its body does not fit its inputs");
  }
  const auto run = [&](const std::vector<Tensor>& inputs) {
    return call.run_graph(*body, inputs);
  };
  const auto passes_through = [&](size_t i) { return PassesThrough(*body, i); };
  return call.YieldAll(Iterate(call.context, turns, call.optional(1), carried,
                               {run, passes_through}));
}

}  // namespace

std::vector<Operator> ControlFlowOperators() {
  constexpr int kFlags = Operator::kSetsType | Operator::kTakesLengths;
  return {
      {"If", RunIf, 1, 1, "then_branch else_branch", kFlags},
      {"Loop", RunLoop, 0, Operator::kAny, "body",
       kFlags | Operator::kTakesAnyLists},
  };
}

}  // namespace sparse_matmul::internal::importer::onnx_reader
