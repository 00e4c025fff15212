#include "tools/import/onnx/functions.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "numerics/platform/errors.h"
#include "numerics/platform/status_macros.h"
#include "tools/import/front/layers/reshaping.h"

namespace sparse_matmul::internal::importer::onnx_reader {
namespace {

// Bounds on the stack and memory that a small file can ask for.
constexpr int kMaxDepth = 64;
constexpr int64_t kSpareBytes = int64_t{1} << 26;
constexpr int64_t kCopiesOfModel = 2;

// Of ONNX's own operators in a model or a function, or 0 if it names none.
template <typename Proto>
int64_t OpsetOf(const Proto& proto) {
  int64_t version = 0;
  for (const auto& opset : proto.opset_import) {
    if (IsOnnxDomain(opset.domain)) version = opset.version;
  }
  return version;
}

// The opsets at which a node with the same inputs changed its meaning.
constexpr std::pair<const char*, int64_t> kChanges[] = {
    {"Resize", 11},
    {"Softmax", 13},
    {"LogSoftmax", 13},
    {"GroupNormalization", 21}};

// Requires that the function means the same in `opset` as in its own.
absl::Status CheckOpset(const FunctionProto& function, int64_t opset) {
  const int64_t own = OpsetOf(function);
  for (const NodeProto& node : function.node) {
    for (const auto& [type, change] : kChanges) {
      if (own > 0 && node.op_type == type && IsOnnxDomain(node.domain) &&
          (own < change) != (opset < change)) {
        return Invalid(Describe("function", function.name), " has a ", type,
                       " of opset ", own, ", which differs from that of opset ",
                       opset, " in the rest of the model");
      }
    }
  }
  return absl::OkStatus();
}

absl::string_view NameOf(const NodeProto& node) {
  return node.name.empty() ? node.op_type : node.name;
}

// What the names in a function's body stand for in one call.
struct Bindings {
  std::string node_prefix;
  std::string tensor_prefix;  // No two calls share it.
  std::map<absl::string_view, absl::string_view> inputs;  // Empty if left out.
  std::map<absl::string_view, const AttributeProto*> attributes;
};

// `Expand` bounds the depth of calls, and `ParseModelProto` that of a body.
// NOLINTBEGIN(misc-no-recursion)
class Inliner {
 public:
  explicit Inliner(const ModelProto& model)
      : bytes_left_(kSpareBytes +
                    kCopiesOfModel * static_cast<int64_t>(model.space)) {
    for (const FunctionProto& function : model.functions) {
      functions_[{function.domain, function.name, function.overload}] =
          &function;
    }
  }

  absl::Status Expand(GraphProto& graph, int depth) {
    for (NodeProto& node : std::exchange(graph.node, {})) {
      SM_RETURN_IF_ERROR(Expand(std::move(node), graph, depth));
    }
    return absl::OkStatus();
  }

  // Those that have been expanded, in the order of their first calls.
  const std::vector<const FunctionProto*>& called() const { return called_; }

 private:
  // Appends to `graph` the node, or those that it stands for.
  absl::Status Expand(NodeProto node, GraphProto& graph, int depth) {
    if (depth > kMaxDepth) {
      return Invalid("its functions nest more than ", kMaxDepth, " deep");
    }
    const auto found =
        functions_.find({node.domain, node.op_type, node.overload});
    if (found != functions_.end()) {
      return Inline(node, *found->second, graph, depth + 1);
    }
    for (AttributeProto& attribute : node.attribute) {
      for (GraphProto& body : attribute.g)
        SM_RETURN_IF_ERROR(Expand(body, depth + 1));
    }
    graph.node.push_back(std::move(node));
    return absl::OkStatus();
  }

  absl::Status Inline(const NodeProto& call, const FunctionProto& function,
                      GraphProto& graph, int depth) {
    SM_RETURN_IF_ERROR(Spend(function.space));
    if (seen_.insert(&function).second) called_.push_back(&function);
    const absl::string_view name = NameOf(call);
    SM_ASSIGN_OR_RETURN(
        const Bindings bindings,
        InContext(Describe("node", name), Bind(name, call, function)));
    for (NodeProto node : function.node) {
      SM_RETURN_IF_ERROR(Rewrite(bindings, node));
      SM_RETURN_IF_ERROR(Expand(std::move(node), graph, depth));
    }
    for (size_t i = 0; i < call.output.size(); ++i) {
      if (call.output[i].empty()) continue;
      NodeProto& copy = graph.node.emplace_back();
      copy.op_type = "Identity";
      copy.input.emplace_back(function.output[i]);
      copy.output.push_back(call.output[i]);
      SM_RETURN_IF_ERROR(Rename(bindings, copy.input[0]));
      SM_RETURN_IF_ERROR(Spend(sizeof(copy) + 2 * sizeof(std::string) +
                               copy.output[0].size()));
    }
    return absl::OkStatus();
  }

  absl::StatusOr<Bindings> Bind(absl::string_view name, const NodeProto& call,
                                const FunctionProto& function) {
    if (call.input.size() > function.input.size() ||
        call.output.size() > function.output.size()) {
      return Invalid("it has more inputs or outputs than its function");
    }
    Bindings bindings{absl::StrCat(name, "/"),
                      absl::StrCat(name, "#", ++calls_, "/"),
                      {},
                      {}};
    for (size_t i = 0; i < function.input.size(); ++i) {
      bindings.inputs[function.input[i]] =
          i < call.input.size() ? call.input[i] : absl::string_view();
    }
    std::set<absl::string_view> known(function.attribute.begin(),
                                      function.attribute.end());
    for (const AttributeProto& attribute : function.attribute_proto) {
      known.insert(attribute.name);
      bindings.attributes[attribute.name] = &attribute;
    }
    for (const AttributeProto& attribute : call.attribute) {
      if (known.count(attribute.name) == 0) {
        return Invalid(Describe("attribute", attribute.name), " is unknown");
      }
      bindings.attributes[attribute.name] = &attribute;
    }
    return bindings;
  }

  // Turns a node of a function's body into one of the caller's graph.
  absl::Status Rewrite(const Bindings& bindings, NodeProto& node) {
    SM_RETURN_IF_ERROR(Spend(bindings.node_prefix.size()));
    node.name = absl::StrCat(bindings.node_prefix, NameOf(node));
    for (auto* names : {&node.input, &node.output}) {
      for (std::string& name : *names)
        SM_RETURN_IF_ERROR(Rename(bindings, name));
    }
    for (AttributeProto& attribute : std::exchange(node.attribute, {})) {
      if (attribute.ref_attr_name.empty()) {
        const int64_t left_before = bytes_left_;
        for (GraphProto& body : attribute.g)
          SM_RETURN_IF_ERROR(Rewrite(bindings, body));
        // A further call may copy it, with all that it has gained here.
        attribute.space += left_before - bytes_left_;
        node.attribute.push_back(std::move(attribute));
      } else if (const auto bound =
                     bindings.attributes.find(attribute.ref_attr_name);
                 bound != bindings.attributes.end()) {
        SM_RETURN_IF_ERROR(Spend(bound->second->space));
        node.attribute.emplace_back(*bound->second).name = attribute.name;
      }
    }
    return absl::OkStatus();
  }

  absl::Status Rewrite(const Bindings& bindings, GraphProto& graph) {
    for (auto* ports : {&graph.input, &graph.output}) {
      for (ValueInfoProto& port : *ports) {
        SM_RETURN_IF_ERROR(Rename(bindings, port.name));
      }
    }
    for (TensorProto& tensor : graph.initializer) {
      SM_RETURN_IF_ERROR(Rename(bindings, tensor.name));
    }
    for (SparseTensorProto& tensor : graph.sparse_initializer) {
      SM_RETURN_IF_ERROR(Rename(bindings, tensor.values.name));
    }
    for (NodeProto& node : graph.node) {
      SM_RETURN_IF_ERROR(Rewrite(bindings, node));
    }
    return absl::OkStatus();
  }

  absl::Status Rename(const Bindings& bindings, std::string& name) {
    if (name.empty()) return absl::OkStatus();
    const auto input = bindings.inputs.find(name);
    name = input != bindings.inputs.end() ? std::string(input->second)
                                          : bindings.tensor_prefix + name;
    return Spend(name.size());
  }

  absl::Status Spend(size_t bytes) {
    bytes_left_ -= static_cast<int64_t>(bytes);
    if (bytes_left_ >= 0) return absl::OkStatus();
    return Invalid("the model is too large once its functions are expanded");
  }

  // By domain, name and overload.
  std::map<std::tuple<absl::string_view, absl::string_view, absl::string_view>,
           const FunctionProto*>
      functions_;
  std::vector<const FunctionProto*> called_;
  std::set<const FunctionProto*> seen_;
  int64_t bytes_left_;
  int64_t calls_ = 0;
};
// NOLINTEND(misc-no-recursion)

}  // namespace

bool IsOnnxDomain(absl::string_view domain) {
  return domain.empty() || domain == "ai.onnx";
}

absl::StatusOr<int64_t> InlineFunctions(ModelProto& model) {
  int64_t opset = OpsetOf(model);
  if (model.functions.empty()) return opset;
  Inliner inliner(model);
  SM_RETURN_IF_ERROR(inliner.Expand(*model.graph, 0));
  if (opset < 1) {
    for (const FunctionProto* function : inliner.called())
      opset = std::max(opset, OpsetOf(*function));
  }
  for (const FunctionProto* function : inliner.called())
    SM_RETURN_IF_ERROR(CheckOpset(*function, opset));
  return opset;
}

}  // namespace sparse_matmul::internal::importer::onnx_reader
