// If on a constant, and Loop.

#include <cstddef>
#include <string>
#include <vector>

#include "numerics/platform/errors.h"
#include "numerics/platform/status_macros.h"
#include "tools/import/front/layers/loop.h"
#include "tools/import/onnx/operators.h"

namespace sparse_matmul::internal::importer::onnx_reader {
namespace {

absl::Status RunIf(Call& call) {
  SM_ASSIGN_OR_RETURN(const bool taken, IsTrue(call.input(0)));
  const auto& branch =
      call.node.Get(taken ? "then_branch" : "else_branch").graph;
  if (!branch) return Invalid("a branch is missing");
  return call.YieldAll(call.run_graph(*branch, {}));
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
      {"Loop", RunLoop, 0, Operator::kAny, "body", kFlags},
  };
}

}  // namespace sparse_matmul::internal::importer::onnx_reader
