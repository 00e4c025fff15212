#include "tools/import/tflite/evaluator.h"

#include <algorithm>
#include <cstddef>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <utility>

#include "numerics/platform/errors.h"
#include "numerics/platform/status_macros.h"
#include "tools/import/front/layers/broadcast.h"
#include "tools/import/front/layers/constants.h"
#include "tools/import/front/layers/integers.h"
#include "tools/import/front/layers/quantisation.h"
#include "tools/import/front/run_layer.h"
#include "tools/import/front/time/time_axis.h"

namespace sparse_matmul::internal::importer::tflite_reader {
namespace {

constexpr int kMostNesting = 16;
constexpr int kVarHandle = 142;
constexpr int kAssignVariable = 144;

// The failure of something that depends on what has been refused already.
absl::Status Skipped() { return absl::AbortedError("a node was refused"); }

// The variables that change after they are initialised. There is no list if a
// handle is handed from one subgraph to another.
std::optional<std::set<std::string>> FindAssigned(const TfliteFile& file) {
  std::set<size_t> initialisers;
  for (const FileNode& node : file.subgraphs[file.main].nodes) {
    if (const auto* once = node.table->options_as_CallOnce())
      initialisers.insert(once->first());
  }
  std::set<std::string> assigned;
  for (size_t i = 0; i < file.subgraphs.size(); ++i) {
    if (initialisers.count(i) != 0) continue;
    std::map<int64_t, std::string> handles;
    for (const FileNode& node : file.subgraphs[i].nodes) {
      if (node.code == kVarHandle && !node.outputs.empty())
        handles[node.outputs[0]] = VariableName(node);
      if (node.code != kAssignVariable || node.inputs.empty()) continue;
      if (handles.count(node.inputs[0]) == 0) return std::nullopt;
      assigned.insert(handles[node.inputs[0]]);
    }
  }
  return assigned;
}

// A converter joins the names of all that it has fused.
std::string NameOf(const Subgraph& graph, const FileNode& node) {
  if (node.outputs.empty()) return absl::StrCat(&node - graph.nodes.data());
  const std::string& name = graph.tensors[node.outputs[0]].name;
  return name.substr(0, name.find(';', 1));
}

std::string DescribeNode(const Subgraph& graph, const FileNode& node) {
  const Operator* op = FindOperator(node.code);
  std::string type =
      op != nullptr ? op->name : absl::StrCat("Operator ", node.code);
  if (!node.custom_name.empty()) type = absl::Utf8SafeCEscape(node.custom_name);
  return Describe(type + " node", NameOf(graph, node));
}

// Which nodes the `wanted` tensors need. One without outputs has an effect.
std::vector<bool> FindNeeded(const Subgraph& graph,
                             const std::vector<int64_t>& wanted) {
  std::set<int64_t> read(wanted.begin(), wanted.end());
  std::vector<bool> needed(graph.nodes.size());
  for (size_t i = needed.size(); i-- > 0;) {
    const FileNode& node = graph.nodes[i];
    const Operator* op = FindOperator(node.code);
    needed[i] = (op != nullptr && op->kind == Operator::Kind::kOther) ||
                node.outputs.empty() ||
                std::any_of(node.outputs.begin(), node.outputs.end(),
                            [&](int64_t y) { return read.count(y) != 0; });
    if (needed[i]) read.insert(node.inputs.begin(), node.inputs.end());
  }
  return needed;
}

// Gives `y` its declared type, and the clamp that goes with it.
Tensor AsDeclared(const Context& context, Tensor y, const FileTensor& declared,
                  bool in_range) {
  if (!in_range && !declared.range.is_all())
    y = ShapedLike(y, Clamp(context, y.elements(), declared.range));
  y = WithType(std::move(y), declared.integer_type);
  if (!in_range && IsComputedInteger(y)) RequireInRange(context.emitter, y);
  return y;
}

// A complex tensor is a list of its two parts, which move alike.
absl::Status MoveComplex(const Operator& op, Call& call) {
  std::vector<Tensor::List> parts(call.node.outputs.size());
  for (const size_t part : {0, 1}) {
    LayerInputs inputs = call.inputs;
    for (const Tensor*& x : inputs) {
      if (x != nullptr && x->items) x = (*x->items)[part].get();
    }
    Call real{call.context, call.session, call.graph, call.node, inputs, {}};
    SM_RETURN_IF_ERROR(op.run(real));
    for (size_t i = 0; i < std::min(parts.size(), real.outputs.size()); ++i)
      parts[i].push_back(std::make_shared<const Tensor>(real.outputs[i]));
  }
  for (const Tensor::List& both : parts) {
    if (both.size() == 2)
      call.outputs.emplace_back().items =
          std::make_shared<const Tensor::List>(both);
  }
  return absl::OkStatus();
}

absl::Status RunOperator(const Operator& op, Call& call) {
  const auto any = [&](auto test) {
    return std::any_of(
        call.inputs.begin(), call.inputs.end(),
        [&](const Tensor* x) { return x != nullptr && test(*x); });
  };
  if (op.kind != Operator::Kind::kOther &&
      any([](const Tensor& x) { return x.items != nullptr; })) {
    if (op.kind == Operator::Kind::kMoves) return MoveComplex(op, call);
    return Invalid("it does not take complex numbers");
  }
  const LayerInputs operands(
      call.inputs.begin(),
      call.inputs.begin() + static_cast<ptrdiff_t>(op.required_inputs));
  if (op.exact && NeedsExactArithmetic(*op.exact, operands))
    return call.Yield(ComputeExactly(call.context, *op.exact, operands));
  // A kernel that is given quantised weights rounds even a float input.
  for (size_t i = 1;
       i < call.inputs.size() && op.kind == Operator::Kind::kComputes; ++i) {
    if (call.has(i) && call.declared(i).is_quantised)
      call.context.findings.rounds_inputs = true;
  }
  if (op.kind == Operator::Kind::kComputes &&
      any([](const Tensor& x) { return AnyLength(x.elements()); }))
    return UsesLength();
  return op.run(call);
}

// Whether what a node only moves is within the range of its `result`.
bool StaysInRange(const Operator& op, const Call& call,
                  const FileTensor& result) {
  if (op.kind == Operator::Kind::kComputes) return false;
  for (size_t i = 0;
       i < call.inputs.size() && op.kind == Operator::Kind::kMoves; ++i) {
    if (call.has(i) && !call.input(i).integral &&
        !(call.declared(i).range == result.range))
      return false;
  }
  return true;
}

// Subgraphs nest to a bounded depth.
// NOLINTBEGIN(misc-no-recursion)
class Evaluator {
 public:
  Evaluator(const TfliteFile& file, bool stands_alone, const Context& context,
            Work& work)
      : file_(file),
        stands_alone_(stands_alone),
        context_(context),
        work_(work),
        variables_(FindAssigned(file)) {}

  void Finish() { variables_.Finish(context_.emitter); }

  absl::StatusOr<Tensors> Run(const Subgraph& graph, const Tensors& inputs,
                              const std::vector<int64_t>& wanted, int depth) {
    if (inputs.size() != graph.inputs.size())
      return Invalid("a subgraph does not fit its inputs");
    Scope scope;
    for (size_t i = 0; i < inputs.size(); ++i)
      scope[graph.inputs[i]] = inputs[i];
    const std::vector<bool> needed = FindNeeded(graph, wanted);
    work_.reads += static_cast<int64_t>(needed.size());
    SM_RETURN_IF_ERROR(Spend(0));
    bool failed = false;
    for (size_t i = 0; i < needed.size(); ++i) {
      if (!needed[i]) continue;
      const FileNode& node = graph.nodes[i];
      Tensors outputs;
      absl::Status status = RunNode(graph, node, scope, depth, outputs);
      if (absl::IsResourceExhausted(status)) return status;
      failed = failed || !status.ok();
      if (!status.ok() && !absl::IsAborted(status))
        AddRefusal(context_.findings, DescribeNode(graph, node), status);
      for (size_t k = 0; k < node.outputs.size(); ++k) {
        std::optional<Tensor>& slot = scope[node.outputs[k]];
        if (k < outputs.size()) slot = std::move(outputs[k]);
      }
    }
    if (failed) return Skipped();
    Tensors outputs;
    for (const int64_t index : wanted) {
      SM_ASSIGN_OR_RETURN(const Tensor* output, Read(graph, scope, index));
      if (output == nullptr)
        return Invalid("an output is a fused layer's state");
      outputs.push_back(*output);
    }
    return outputs;
  }

 private:
  // Those of refused nodes have no value.
  using Scope = std::map<int64_t, std::optional<Tensor>>;

  // Null for an input that is left out, or that its layer keeps.
  static absl::StatusOr<const Tensor*> Read(const Subgraph& graph,
                                            const Scope& scope, int64_t index) {
    if (index == kLeftOut) return nullptr;
    if (const auto found = scope.find(index); found != scope.end()) {
      if (!found->second.has_value()) return Skipped();
      return &*found->second;
    }
    const FileTensor& tensor = graph.tensors[index];
    if (tensor.constant.has_value()) return &*tensor.constant;
    if (tensor.is_variable) return nullptr;
    return Invalid(Describe("tensor", tensor.name),
                   " is read before it is defined");
  }

  absl::Status RunNode(const Subgraph& graph, const FileNode& node,
                       const Scope& scope, int depth, Tensors& outputs) {
    SM_RETURN_IF_ERROR(Spend(0));
    const Operator* op = FindOperator(node.code);
    if (op == nullptr || op->run == nullptr)
      return Invalid("the operator is not supported");
    LayerInputs known;
    for (const int64_t index : node.inputs) {
      SM_ASSIGN_OR_RETURN(known.emplace_back(), Read(graph, scope, index));
      work_.reads += known.back() != nullptr ? known.back()->size() : 1;
    }
    for (size_t i = 0; i < op->required_inputs; ++i) {
      if (i >= known.size() || known[i] == nullptr)
        return Invalid("input ", i, " is missing");
    }
    if (node.outputs.empty() && op->kind != Operator::Kind::kOther)
      return Invalid("it has no output");
    const auto run_subgraph =
        [&](int index, const Tensors& inputs) -> absl::StatusOr<Tensors> {
      if (static_cast<size_t>(index) >= file_.subgraphs.size() ||
          depth == kMostNesting)
        return Invalid("its subgraph is missing, or nested too deeply");
      const Subgraph& inner = file_.subgraphs[index];
      return Run(inner, inputs, inner.outputs, depth + 1);
    };
    const Session session{file_, variables_, run_subgraph, stands_alone_};
    const auto run = [&](Context& context,
                         const LayerInputs& inputs) -> absl::StatusOr<Tensors> {
      Call call{context, session, graph, node, inputs, {}};
      SM_RETURN_IF_ERROR(RunOperator(*op, call));
      if (call.outputs.size() != node.outputs.size())
        return Invalid("it has ", node.outputs.size(), " outputs instead of ",
                       call.outputs.size());
      for (size_t i = 0; i < node.outputs.size(); ++i) {
        Tensor& y = call.outputs[i];
        const FileTensor& declared = graph.tensors[node.outputs[i]];
        const bool in_range = StaysInRange(*op, call, declared);
        if (AnyLength(y.elements()) &&
            (!y.is_constant() || declared.is_quantised))
          return UsesLength();
        y = AsDeclared(context, std::move(y), declared, in_range);
      }
      return std::move(call.outputs);
    };
    Context context = context_;
    context.layer = DescribeNode(graph, node);
    context.emitter.set_name(NameOf(graph, node));
    absl::Status status = RunLayer(context, known, run, outputs);
    SM_RETURN_IF_ERROR(Spend(CountNewElements(outputs)));
    return status;
  }

  absl::Status Spend(int64_t elements) {
    return CountVisit(elements, file_.elements, context_.emitter, work_);
  }

  const TfliteFile& file_;
  const bool stands_alone_;
  const Context& context_;
  Work& work_;
  Variables variables_;
};
// NOLINTEND(misc-no-recursion)

}  // namespace

absl::StatusOr<Tensors> Evaluate(const TfliteFile& file, const Tensors& inputs,
                                 const std::vector<size_t>& outputs,
                                 bool stands_alone, const Context& context,
                                 Work& work) {
  const Subgraph& graph = file.subgraphs[file.main];
  Tensors clamped;
  for (size_t i = 0; i < inputs.size(); ++i) {
    const FileTensor& declared = graph.tensors[graph.inputs[i]];
    context.emitter.set_name(declared.name);
    clamped.push_back(
        AsDeclared(context, inputs[i], declared, !declared.is_quantised));
  }
  std::vector<int64_t> wanted;
  wanted.reserve(outputs.size());
  for (const size_t place : outputs) wanted.push_back(graph.outputs[place]);
  Evaluator evaluator(file, stands_alone, context, work);
  SM_ASSIGN_OR_RETURN(Tensors results,
                      evaluator.Run(graph, clamped, wanted, 0));
  evaluator.Finish();
  return results;
}

}  // namespace sparse_matmul::internal::importer::tflite_reader
