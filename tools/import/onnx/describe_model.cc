#include "tools/import/onnx/describe_model.h"

#include <algorithm>
#include <cstddef>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "absl/strings/match.h"
#include "tools/import/front/context.h"
#include "tools/import/front/tensor.h"
#include "tools/import/front/work.h"
#include "tools/import/onnx/evaluator.h"
#include "tools/import/onnx/node_order.h"
#include "tools/import/onnx/tensor_reader.h"

namespace sparse_matmul::internal::importer::onnx_reader {
namespace {

bool IsRecurrent(const FileNode& node) {
  return node.type == "GRU" || node.type == "LSTM" || node.type == "RNN" ||
         node.type == "com.microsoft.DynamicQuantizeLSTM";
}

// Which of a file's tensors and nodes are float64.
class Float64Parts {
 public:
  explicit Float64Parts(const FileGraph& graph) { Follow(graph); }

  bool IsWide(const std::string& tensor) const {
    return tensors_.count(tensor) != 0;
  }
  const std::set<std::string>& nodes() const { return nodes_; }

 private:
  void Follow(const FileGraph& graph) {
    tensors_.insert(graph.float64.begin(), graph.float64.end());
    for (const FileNode& node : graph.nodes) {
      if (node.type == "If" || node.type == "Loop") {
        FollowBranches(node);
      } else if (GivesWide(node)) {
        tensors_.insert(node.outputs.begin(), node.outputs.end());
        // Their gates make them forget, and they are trained in float32.
        if (node.type != "GRU" && node.type != "LSTM") nodes_.insert(node.name);
      }
      tensors_.erase("");
    }
  }

  // A Loop's body has the same inputs as its node, and the same last outputs.
  void FollowBranches(const FileNode& node) {
    for (const auto& [name, attribute] : node.attributes) {
      if (!attribute.graph) continue;
      const FileGraph& body = *attribute.graph;
      for (size_t i = 0; i < std::min(node.inputs.size(), body.inputs.size());
           ++i) {
        if (IsWide(node.inputs[i])) tensors_.insert(body.inputs[i].name);
      }
      Follow(body);
      const size_t skipped = node.type == "Loop" ? 1 : 0;
      for (size_t i = 0;
           i < node.outputs.size() && i + skipped < body.outputs.size(); ++i) {
        if (IsWide(body.outputs[i + skipped])) tensors_.insert(node.outputs[i]);
      }
    }
  }

  // Apart from what the file declares.
  bool GivesWide(const FileNode& node) const {
    for (const char* type :
         {"Cast", "Equal", "Greater", "GreaterOrEqual", "IsInf", "IsNaN",
          "Less", "LessOrEqual", "Shape", "Size"}) {
      if (node.type == type) return false;
    }
    if (node.type == "CastLike")
      return !node.inputs.empty() && IsWide(node.inputs.back());
    return std::any_of(node.inputs.begin(), node.inputs.end(),
                       [&](const std::string& x) { return IsWide(x); });
  }

  std::set<std::string> tensors_;
  std::set<std::string> nodes_;
};

// The tensors that are a recurrent layer's final state, at most reshaped. After
// one frame, the layer's result has the same numbers.
std::set<std::string> FinalStates(const FileGraph& file) {
  const std::set<std::string> copies = {"Concat",  "Identity",  "Reshape",
                                        "Squeeze", "Transpose", "Unsqueeze"};
  std::set<std::string> names;
  for (const FileNode& node : file.nodes) {
    if (node.inputs.empty() || node.outputs.empty()) continue;
    if (IsRecurrent(node)) {
      names.insert(node.outputs.begin() + 1, node.outputs.end());
    } else if (copies.count(node.type) != 0 &&
               names.count(node.inputs[0]) != 0) {
      names.insert(node.outputs[0]);
    }
  }
  return names;
}

bool MayHaveMemory(const FileGraph& graph) {
  for (const FileNode& node : graph.nodes) {
    if (IsRecurrent(node)) return true;
    for (const char* word : {"Conv", "CumSum", "Loop", "Pool"}) {
      if (absl::StrContains(node.type, word) &&
          !absl::StrContains(node.type, "Global"))
        return true;
    }
    for (const auto& [name, attribute] : node.attributes) {
      if (attribute.graph && MayHaveMemory(*attribute.graph)) return true;
    }
  }
  return false;
}

// Marks all that `graph` computes from the `reached` names, other than by the
// choice of a branch or the length of a sequence. Returns whether an output is.
bool Reaches(const FileGraph& graph, std::set<std::string>& reached) {
  for (const FileNode& node : graph.nodes) {
    bool computed = false;
    for (size_t i = 0; i < node.inputs.size() && node.type != "If"; ++i) {
      constexpr size_t kSequenceLengths = 4;
      if (IsRecurrent(node) && i == kSequenceLengths) continue;
      computed = computed || reached.count(node.inputs[i]) != 0;
    }
    for (const auto& [name, attribute] : node.attributes) {
      if (attribute.graph && Reaches(*attribute.graph, reached))
        computed = true;
    }
    if (computed) reached.insert(node.outputs.begin(), node.outputs.end());
  }
  return std::any_of(
      graph.outputs.begin(), graph.outputs.end(),
      [&](const std::string& name) { return reached.count(name) != 0; });
}

SourceInput AsSourceInput(const FileGraph& graph, const FileInput& declared) {
  const auto stored = graph.initializers.find(declared.name);
  SourceInput input{
      declared.name, declared.axes, declared.kind == NumberKind::kFloat,
      IntegerTypeOf(declared.data_type),
      stored == graph.initializers.end() ? nullptr : &stored->second};
  input.holds_numbers = declared.kind != NumberKind::kOther;
  if (!input.holds_floats && input.default_value == nullptr) {
    std::set<std::string> reached = {input.name};
    input.is_setting = !Reaches(graph, reached);
  }
  return input;
}

}  // namespace

SourceModel AsSourceModel(const OnnxFile& file) {
  const FileGraph& graph = file.graph;
  const Float64Parts float64(graph);
  SourceModel source;
  for (const FileInput& input : graph.inputs) {
    source.inputs.push_back(AsSourceInput(graph, input));
    if (!float64.IsWide(input.name))
      source.hints.narrow_inputs.insert(input.name);
  }
  source.outputs = graph.outputs;
  source.evaluate = [&file](const std::map<std::string, Tensor>& inputs,
                            const Context& context, Work& work) {
    return Evaluate(file, inputs, context, work);
  };
  source.with_outputs = [&file](const std::vector<std::string>& outputs) {
    const auto part = std::make_shared<OnnxFile>(file);
    KeepOutputs(outputs, part->graph);
    SourceModel model = AsSourceModel(*part);
    // This keeps the copy alive for as long as the model.
    model.evaluate = [part, run = model.evaluate](auto&... arguments) {
      return run(arguments...);
    };
    return model;
  };
  source.stored_elements = file.elements;
  source.may_have_memory = MayHaveMemory(graph);
  source.hints.final_states = FinalStates(graph);
  source.hints.lists_weights_as_inputs =
      graph.initializers.size() ==
      static_cast<size_t>(std::count_if(
          source.inputs.begin(), source.inputs.end(),
          [](const SourceInput& x) { return x.default_value != nullptr; }));
  source.hints.float64_nodes = float64.nodes();
  return source;
}

}  // namespace sparse_matmul::internal::importer::onnx_reader
