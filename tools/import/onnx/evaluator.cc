#include "tools/import/onnx/evaluator.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <set>
#include <utility>

#include "absl/strings/str_cat.h"
#include "platform/errors.h"
#include "platform/status_macros.h"
#include "tools/import/onnx/operators.h"
#include "tools/import/onnx/time_axis.h"

namespace sparse_matmul::internal::onnx_import {
namespace {

// The failure of something that depends on what has been refused already.
absl::Status Skipped() { return absl::AbortedError("a node was refused"); }

// The tensors that a graph can see. Those of refused nodes have no value.
struct Scope {
  const std::optional<Tensor>* Find(const std::string& name) const {
    for (const Scope* scope = this; scope != nullptr; scope = scope->outer) {
      const auto found = scope->tensors.find(name);
      if (found != scope->tensors.end()) return &found->second;
    }
    return nullptr;
  }

  // Null for an input that is left out.
  absl::StatusOr<const Tensor*> Read(const std::string& name) const {
    if (name.empty()) return nullptr;
    const std::optional<Tensor>* tensor = Find(name);
    if (tensor == nullptr) {
      return Invalid(Describe("tensor", name), " is read before it is defined");
    }
    if (!tensor->has_value()) return Skipped();
    return &**tensor;
  }

  const Scope* outer = nullptr;
  std::map<std::string, std::optional<Tensor>> tensors;
};

// A length may shape a computed tensor, but cannot be one of its numbers.
absl::Status CheckLengths(const Operator& op, const Call& call) {
  if ((op.flags & Operator::kTakesLengths) != 0) return absl::OkStatus();
  bool computed = false;
  bool length = false;
  for (const Tensor* input : call.inputs) {
    if (input == nullptr) continue;
    computed = computed || !input->is_constant();
    length = length || AnyLength(input->elements());
  }
  return computed && length ? UsesLength() : absl::OkStatus();
}

// Padding that passes through a node becomes whatever the node makes of it,
// which is found by running the node again on the padding alone. Copies of the
// first frame remain so.
void FindLeads(const Operator& op, Call& call) {
  std::optional<int64_t> given;
  for (const Tensor* x : call.inputs) {
    if (x != nullptr && x->time) given = x->time->before;
  }
  // A node that adds padding of its own has said what is known of it.
  const auto lacks_lead = [&](const Tensor& y) {
    return y.time && y.time->before > 0 && !y.lead &&
           y.time->before <= given.value_or(y.time->before);
  };
  if (std::none_of(call.outputs.begin(), call.outputs.end(), lacks_lead))
    return;
  Findings ignored;
  Call again{call.node, call.opset,     call.inputs, call.emitter,
             ignored,   call.run_graph, {}};
  std::vector<Tensor> leads(call.inputs.size());
  bool repeats = true;
  for (size_t i = 0; i < leads.size(); ++i) {
    if (!call.has(i)) continue;
    if (call.input(i).is_constant() && !call.input(i).lead) continue;
    if (!call.input(i).lead) return;
    leads[i] = call.input(i);
    repeats = repeats && *leads[i].lead == leads[i].elements();
    leads[i].data = leads[i].lead;
    again.inputs[i] = &leads[i];
  }
  if (!repeats && !op.run(again).ok()) return;
  for (size_t i = 0; i < call.outputs.size(); ++i) {
    Tensor& y = call.outputs[i];
    if (!lacks_lead(y)) continue;
    if (repeats) {
      y.lead = y.data;
    } else if (again.outputs[i].is_constant()) {
      y.lead = again.outputs[i].data;
    }
  }
}

// Gives outputs the properties that follow from the inputs.
absl::Status Propagate(const Operator& op, Call& call) {
  bool from_last_step = false;
  for (const Tensor* input : call.inputs) {
    from_last_step =
        from_last_step || (input != nullptr && input->from_last_step);
  }
  for (Tensor& y : call.outputs) {
    if ((op.flags & Operator::kSetsType) == 0) {
      y.integral = call.input(0).integral;
    }
    if (y.time && y.time->before <= 0) y.lead = nullptr;
    y.from_last_step = (y.from_last_step || from_last_step) && !y.is_constant();
    if (y.time && y.from_last_step) return NeedsFuture();
  }
  FindLeads(op, call);
  return absl::OkStatus();
}

// `ParseOnnxFile` bounds the depth to which graphs nest.
// NOLINTBEGIN(misc-no-recursion)

// For each name, the place of the last node that reads it. A graph's outputs
// come after all its nodes.
using LastReads = std::map<std::string, size_t>;

// What a nested graph reads counts at the `place` of its outermost node.
void FindLastReads(const FileGraph& graph, std::optional<size_t> place,
                   LastReads& reads) {
  for (size_t i = 0; i < graph.nodes.size(); ++i) {
    const size_t here = place.value_or(i);
    for (const std::string& name : graph.nodes[i].inputs) reads[name] = here;
    for (const auto& [name, attribute] : graph.nodes[i].attributes) {
      if (attribute.graph) FindLastReads(*attribute.graph, here, reads);
    }
  }
  for (const std::string& name : graph.outputs) {
    reads[name] = place.value_or(graph.nodes.size());
  }
}

class Evaluator {
 public:
  Evaluator(const OnnxFile& file, Emitter& emitter, Findings& findings,
            Work& work)
      : file_(file), emitter_(emitter), findings_(findings), work_(work) {}

  // `scope` holds the graph's inputs.
  absl::StatusOr<std::vector<Tensor>> Run(const FileGraph& graph, Scope scope) {
    scope.tensors.insert(graph.initializers.begin(), graph.initializers.end());
    for (const FileInput& input : graph.inputs) scope.tensors[input.name];
    SM_RETURN_IF_ERROR(Spend(0));
    bool failed = false;
    for (const FileNode& node : graph.nodes) {
      std::vector<Tensor> outputs;
      const absl::Status status = RunNode(node, scope, outputs);
      if (absl::IsResourceExhausted(status)) return status;
      failed = failed || !status.ok();
      Refuse(node, status);
      if (!status.ok()) InspectSubgraphs(node);
      for (size_t i = 0; i < node.outputs.size(); ++i) {
        std::optional<Tensor>& slot = scope.tensors[node.outputs[i]];
        if (i < outputs.size()) slot = std::move(outputs[i]);
      }
      FreeAfter(node, graph, scope);
    }
    if (failed) return Skipped();
    std::vector<Tensor> outputs;
    for (const std::string& name : graph.outputs) {
      SM_ASSIGN_OR_RETURN(const Tensor* output, scope.Read(name));
      if (output == nullptr) return Invalid("an output has no name");
      outputs.push_back(*output);
    }
    return outputs;
  }

 private:
  // Drops the node's tensors that no later node reads. Using their memory
  // again is several times faster than getting more from the system.
  void FreeAfter(const FileNode& node, const FileGraph& graph, Scope& scope) {
    const auto [found, is_new] = last_reads_.try_emplace(&graph);
    LastReads& reads = found->second;
    if (is_new) FindLastReads(graph, std::nullopt, reads);
    const size_t place = &node - graph.nodes.data();
    for (const auto* names : {&node.inputs, &node.outputs}) {
      for (const std::string& name : *names) {
        if (reads[name] <= place) scope.tensors.erase(name);
      }
    }
  }

  absl::Status RunNode(const FileNode& node, const Scope& scope,
                       std::vector<Tensor>& outputs) {
    KnownInputs known;
    absl::Status reading;
    for (const std::string& name : node.inputs) {
      const auto input = scope.Read(name);
      reading.Update(input.status());
      known.push_back(input.value_or(nullptr));
      if (known.back() != nullptr) work_.reads += known.back()->size();
    }
    SM_RETURN_IF_ERROR(Spend(0));
    SM_ASSIGN_OR_RETURN(const Operator* op, FindOperator(node, known));
    SM_RETURN_IF_ERROR(reading);
    const auto run_graph = [&](const FileGraph& graph,
                               const std::vector<Tensor>& inputs) {
      Scope inner{&scope, {}};
      for (size_t i = 0; i < inputs.size(); ++i) {
        inner.tensors[graph.inputs[i].name] = inputs[i];
      }
      auto results = Run(graph, std::move(inner));
      emitter_.set_name(node.name);
      return results;
    };
    Call call{node, file_.opset, known, emitter_, findings_, run_graph, {}};
    SM_RETURN_IF_ERROR(CheckLengths(*op, call));
    emitter_.set_name(node.name);
    absl::Status status = op->run(call);
    if (status.ok()) status = Propagate(*op, call);
    SM_RETURN_IF_ERROR(Spend(CountNewElements(call.outputs)));
    outputs = std::move(call.outputs);
    for (size_t i = outputs.size(); i < node.outputs.size(); ++i) {
      if (status.ok() && !node.outputs[i].empty()) {
        return Invalid("its ", Describe("output", node.outputs[i]),
                       " is not supported");
      }
    }
    return status;
  }

  absl::Status Spend(int64_t elements) {
    work_.elements += elements;
    ++work_.visits;
    SM_RETURN_IF_ERROR(CheckWork(work_, file_));
    return emitter_.CheckLimits();
  }

  void Refuse(const FileNode& node, const absl::Status& status) {
    if (status.ok() || absl::IsAborted(status)) return;
    if (!refused_.insert(&node).second) return;
    findings_.mixes_steps = findings_.mixes_steps || IsAboutTime(status);
    findings_.refusals.push_back(
        absl::StrCat(DescribeNode(node), ": ", status.message()));
  }

  // Finds what can be told without evaluating them.
  void InspectSubgraphs(const FileNode& node) {
    for (const auto& [name, attribute] : node.attributes) {
      if (!attribute.graph) continue;
      for (const FileNode& inner : attribute.graph->nodes) {
        Refuse(inner, FindOperator(inner, {}).status());
        InspectSubgraphs(inner);
      }
    }
  }

  const OnnxFile& file_;
  Emitter& emitter_;
  Findings& findings_;
  Work& work_;
  std::set<const FileNode*> refused_;
  std::map<const FileGraph*, LastReads> last_reads_;
};
// NOLINTEND(misc-no-recursion)

}  // namespace

absl::StatusOr<std::vector<Tensor>> Evaluate(
    const OnnxFile& file, const std::map<std::string, Tensor>& inputs,
    Emitter& emitter, Findings& findings, Work& work) {
  return Evaluator(file, emitter, findings, work)
      .Run(file.graph, {nullptr, {inputs.begin(), inputs.end()}});
}

}  // namespace sparse_matmul::internal::onnx_import
