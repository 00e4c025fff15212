#include "tools/import/onnx/evaluator.h"

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "numerics/platform/errors.h"
#include "numerics/platform/status_macros.h"
#include "tools/import/front/run_layer.h"
#include "tools/import/onnx/call.h"
#include "tools/import/onnx/operators.h"

namespace sparse_matmul::internal::importer::onnx_reader {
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
  Evaluator(const OnnxFile& file, const Context& context, Work& work)
      : file_(file), context_(context), work_(work) {}

  // `scope` holds the graph's inputs.
  absl::StatusOr<std::vector<Tensor>> Run(const FileGraph& graph, Scope scope) {
    scope.tensors.insert(graph.initializers.begin(), graph.initializers.end());
    for (const FileInput& input : graph.inputs) scope.tensors[input.name];
    SM_RETURN_IF_ERROR(Spend(0));
    bool failed = false;
    for (const FileNode& node : graph.nodes) {
      std::vector<Tensor> outputs;
      absl::Status status = RunNode(node, scope, outputs);
      if (status.ok()) status = CheckUnread(node, graph, outputs.size());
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
      if (output->is_unscaled) {
        return Invalid(Describe("output", name),
                       " comes from DynamicQuantizeLinear, which only a "
                       "product may read");
      }
      outputs.push_back(*output);
    }
    return outputs;
  }

 private:
  LastReads& LastReadsIn(const FileGraph& graph) {
    const auto [found, is_new] = last_reads_.try_emplace(&graph);
    if (is_new) FindLastReads(graph, std::nullopt, found->second);
    return found->second;
  }

  // Requires that nothing reads the node's outputs, from `first` on.
  absl::Status CheckUnread(const FileNode& node, const FileGraph& graph,
                           size_t first) {
    const size_t place = &node - graph.nodes.data();
    for (size_t i = first; i < node.outputs.size(); ++i) {
      const std::string& name = node.outputs[i];
      if (!name.empty() && LastReadsIn(graph)[name] > place) {
        return Invalid("its ", Describe("output", name), " is not supported");
      }
    }
    return absl::OkStatus();
  }

  // Drops the node's tensors that no later node reads. Using their memory
  // again is several times faster than getting more from the system.
  void FreeAfter(const FileNode& node, const FileGraph& graph, Scope& scope) {
    LastReads& reads = LastReadsIn(graph);
    const size_t place = &node - graph.nodes.data();
    for (const auto* names : {&node.inputs, &node.outputs}) {
      for (const std::string& name : *names) {
        if (reads[name] <= place) scope.tensors.erase(name);
      }
    }
  }

  absl::Status RunNode(const FileNode& node, const Scope& scope,
                       std::vector<Tensor>& outputs) {
    LayerInputs known;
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
      context_.emitter.set_name(node.name);
      return results;
    };
    const auto run =
        [&](Context& context,
            const LayerInputs& inputs) -> absl::StatusOr<std::vector<Tensor>> {
      Call call{context, node, file_.opset, inputs, run_graph, {}};
      SM_RETURN_IF_ERROR(RunOperator(*op, call));
      return std::move(call.outputs);
    };
    Context context = context_;
    context.layer = DescribeNode(node);
    context.emitter.set_name(node.name);
    absl::Status status = RunLayer(context, known, run, outputs);
    SM_RETURN_IF_ERROR(Spend(CountNewElements(outputs)));
    return status;
  }

  absl::Status Spend(int64_t elements) {
    return CountVisit(elements, file_.elements, context_.emitter, work_);
  }

  void Refuse(const FileNode& node, const absl::Status& status) {
    if (status.ok() || absl::IsAborted(status)) return;
    if (!refused_.insert(&node).second) return;
    AddRefusal(context_.findings, DescribeNode(node), status);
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
  const Context& context_;
  Work& work_;
  std::set<const FileNode*> refused_;
  std::map<const FileGraph*, LastReads> last_reads_;
};
// NOLINTEND(misc-no-recursion)

}  // namespace

absl::StatusOr<std::vector<Tensor>> Evaluate(
    const OnnxFile& file, const std::map<std::string, Tensor>& inputs,
    const Context& context, Work& work) {
  return Evaluator(file, context, work)
      .Run(file.graph, {nullptr, {inputs.begin(), inputs.end()}});
}

}  // namespace sparse_matmul::internal::importer::onnx_reader
