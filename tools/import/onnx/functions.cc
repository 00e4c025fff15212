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
#include "google/protobuf/unknown_field_set.h"
#include "numerics/platform/errors.h"
#include "numerics/platform/status_macros.h"
#include "onnx/onnx_pb.h"
#include "tools/import/front/layers/reshaping.h"

namespace sparse_matmul::internal::importer::onnx_reader {
namespace {

// Bounds on the stack and memory that a small file can ask for.
constexpr int kMaxDepth = 64;
constexpr int64_t kSpareBytes = int64_t{1} << 26;
constexpr int64_t kCopiesOfModel = 2;

// Fields that are newer than the schema in Debian's package.
constexpr int kNodeOverload = 8;
constexpr int kFunctionDefaults = 11;
constexpr int kFunctionOverload = 13;

// The bytes of each value of a field, whether or not the schema knows it.
std::vector<std::string> RawField(const google::protobuf::Message& message,
                                  int number) {
  google::protobuf::UnknownFieldSet fields;
  std::vector<std::string> values;
  if (!fields.ParseFromString(message.SerializeAsString())) return values;
  for (int i = 0; i < fields.field_count(); ++i) {
    const google::protobuf::UnknownField& field = fields.field(i);
    if (field.number() == number &&
        field.type() == google::protobuf::UnknownField::TYPE_LENGTH_DELIMITED) {
      values.emplace_back(field.length_delimited());
    }
  }
  return values;
}

std::string Overload(const google::protobuf::Message& message, int number) {
  const std::vector<std::string> values = RawField(message, number);
  return values.empty() ? "" : values.back();
}

// Of ONNX's own operators in a model or a function, or 0 if it names none.
template <typename Proto>
int64_t OpsetOf(const Proto& proto) {
  int64_t version = 0;
  for (const auto& opset : proto.opset_import()) {
    if (IsOnnxDomain(opset.domain())) version = opset.version();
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
absl::Status CheckOpset(const onnx::FunctionProto& function, int64_t opset) {
  const int64_t own = OpsetOf(function);
  for (const onnx::NodeProto& node : function.node()) {
    for (const auto& [type, change] : kChanges) {
      if (own > 0 && node.op_type() == type && IsOnnxDomain(node.domain()) &&
          (own < change) != (opset < change)) {
        return Invalid(Describe("function", function.name()), " has a ", type,
                       " of opset ", own, ", which differs from that of opset ",
                       opset, " in the rest of the model");
      }
    }
  }
  return absl::OkStatus();
}

// What the names in a function's body stand for in one call.
struct Bindings {
  std::string node_prefix;
  std::string tensor_prefix;                  // No two calls share it.
  std::map<std::string, std::string> inputs;  // Empty if left out.
  std::map<std::string, onnx::AttributeProto> attributes;
};

// `Expand` bounds the depth of calls, and protobuf's parser that of a body.
// NOLINTBEGIN(misc-no-recursion)
class Inliner {
 public:
  explicit Inliner(const onnx::ModelProto& model)
      : bytes_left_(kSpareBytes + kCopiesOfModel * static_cast<int64_t>(
                                                       model.SpaceUsedLong())) {
    for (const onnx::FunctionProto& function : model.functions()) {
      functions_[{function.domain(), function.name(),
                  Overload(function, kFunctionOverload)}] = &function;
    }
  }

  absl::Status Expand(onnx::GraphProto& graph, int depth) {
    google::protobuf::RepeatedPtrField<onnx::NodeProto> nodes;
    nodes.Swap(graph.mutable_node());
    for (onnx::NodeProto& node : nodes) {
      SM_RETURN_IF_ERROR(Expand(std::move(node), graph, depth));
    }
    return absl::OkStatus();
  }

  // Those that have been expanded, in the order of their first calls.
  const std::vector<const onnx::FunctionProto*>& called() const {
    return called_;
  }

 private:
  // Appends to `graph` the node, or those that it stands for.
  absl::Status Expand(onnx::NodeProto node, onnx::GraphProto& graph,
                      int depth) {
    if (depth > kMaxDepth) {
      return Invalid("its functions nest more than ", kMaxDepth, " deep");
    }
    const auto found = functions_.find(
        {node.domain(), node.op_type(), Overload(node, kNodeOverload)});
    if (found != functions_.end()) {
      return Inline(node, *found->second, graph, depth + 1);
    }
    for (onnx::AttributeProto& attribute : *node.mutable_attribute()) {
      if (!attribute.has_g()) continue;
      SM_RETURN_IF_ERROR(Expand(*attribute.mutable_g(), depth + 1));
    }
    *graph.add_node() = std::move(node);
    return absl::OkStatus();
  }

  absl::Status Inline(const onnx::NodeProto& call,
                      const onnx::FunctionProto& function,
                      onnx::GraphProto& graph, int depth) {
    SM_RETURN_IF_ERROR(Spend(function.SpaceUsedLong()));
    if (seen_.insert(&function).second) called_.push_back(&function);
    const std::string& name =
        call.name().empty() ? call.op_type() : call.name();
    SM_ASSIGN_OR_RETURN(
        const Bindings bindings,
        InContext(Describe("node", name), Bind(name, call, function)));
    for (onnx::NodeProto node : function.node()) {
      SM_RETURN_IF_ERROR(Rewrite(bindings, node));
      SM_RETURN_IF_ERROR(Expand(std::move(node), graph, depth));
    }
    for (int i = 0; i < call.output_size(); ++i) {
      if (call.output(i).empty()) continue;
      onnx::NodeProto& copy = *graph.add_node();
      copy.set_op_type("Identity");
      copy.add_input(function.output(i));
      copy.add_output(call.output(i));
      SM_RETURN_IF_ERROR(Rename(bindings, *copy.mutable_input(0)));
      SM_RETURN_IF_ERROR(Spend(copy.SpaceUsedLong()));
    }
    return absl::OkStatus();
  }

  absl::StatusOr<Bindings> Bind(const std::string& name,
                                const onnx::NodeProto& call,
                                const onnx::FunctionProto& function) {
    if (call.input_size() > function.input_size() ||
        call.output_size() > function.output_size()) {
      return Invalid("it has more inputs or outputs than its function");
    }
    Bindings bindings{
        name + "/", absl::StrCat(name, "#", ++calls_, "/"), {}, {}};
    for (int i = 0; i < function.input_size(); ++i) {
      bindings.inputs[function.input(i)] =
          i < call.input_size() ? call.input(i) : "";
    }
    std::set<std::string> known(function.attribute().begin(),
                                function.attribute().end());
    for (const std::string& bytes : RawField(function, kFunctionDefaults)) {
      onnx::AttributeProto attribute;
      if (!attribute.ParseFromString(bytes))
        return Invalid("its function is corrupt");
      known.insert(attribute.name());
      bindings.attributes[attribute.name()] = attribute;
    }
    for (const onnx::AttributeProto& attribute : call.attribute()) {
      if (known.count(attribute.name()) == 0) {
        return Invalid(Describe("attribute", attribute.name()), " is unknown");
      }
      bindings.attributes[attribute.name()] = attribute;
    }
    return bindings;
  }

  // Turns a node of a function's body into one of the caller's graph.
  absl::Status Rewrite(const Bindings& bindings, onnx::NodeProto& node) {
    SM_RETURN_IF_ERROR(Spend(bindings.node_prefix.size()));
    node.set_name(bindings.node_prefix +
                  (node.name().empty() ? node.op_type() : node.name()));
    for (auto* names : {node.mutable_input(), node.mutable_output()}) {
      for (std::string& name : *names)
        SM_RETURN_IF_ERROR(Rename(bindings, name));
    }
    google::protobuf::RepeatedPtrField<onnx::AttributeProto> attributes;
    attributes.Swap(node.mutable_attribute());
    for (onnx::AttributeProto& attribute : attributes) {
      if (attribute.ref_attr_name().empty()) {
        if (attribute.has_g()) {
          SM_RETURN_IF_ERROR(Rewrite(bindings, *attribute.mutable_g()));
        }
        *node.add_attribute() = std::move(attribute);
      } else if (const auto bound =
                     bindings.attributes.find(attribute.ref_attr_name());
                 bound != bindings.attributes.end()) {
        SM_RETURN_IF_ERROR(Spend(bound->second.SpaceUsedLong()));
        (*node.add_attribute() = bound->second).set_name(attribute.name());
      }
    }
    return absl::OkStatus();
  }

  absl::Status Rewrite(const Bindings& bindings, onnx::GraphProto& graph) {
    for (auto* ports : {graph.mutable_input(), graph.mutable_output()}) {
      for (onnx::ValueInfoProto& port : *ports) {
        SM_RETURN_IF_ERROR(Rename(bindings, *port.mutable_name()));
      }
    }
    for (onnx::TensorProto& tensor : *graph.mutable_initializer()) {
      SM_RETURN_IF_ERROR(Rename(bindings, *tensor.mutable_name()));
    }
    for (onnx::SparseTensorProto& tensor :
         *graph.mutable_sparse_initializer()) {
      SM_RETURN_IF_ERROR(
          Rename(bindings, *tensor.mutable_values()->mutable_name()));
    }
    for (onnx::NodeProto& node : *graph.mutable_node()) {
      SM_RETURN_IF_ERROR(Rewrite(bindings, node));
    }
    return absl::OkStatus();
  }

  absl::Status Rename(const Bindings& bindings, std::string& name) {
    if (name.empty()) return absl::OkStatus();
    const auto input = bindings.inputs.find(name);
    name = input != bindings.inputs.end() ? input->second
                                          : bindings.tensor_prefix + name;
    return Spend(name.size());
  }

  absl::Status Spend(size_t bytes) {
    bytes_left_ -= static_cast<int64_t>(bytes);
    if (bytes_left_ >= 0) return absl::OkStatus();
    return Invalid("the model is too large once its functions are expanded");
  }

  // By domain, name and overload.
  std::map<std::tuple<std::string, std::string, std::string>,
           const onnx::FunctionProto*>
      functions_;
  std::vector<const onnx::FunctionProto*> called_;
  std::set<const onnx::FunctionProto*> seen_;
  int64_t bytes_left_;
  int64_t calls_ = 0;
};
// NOLINTEND(misc-no-recursion)

}  // namespace

bool IsOnnxDomain(const std::string& domain) {
  return domain.empty() || domain == "ai.onnx";
}

absl::StatusOr<int64_t> InlineFunctions(onnx::ModelProto& model) {
  int64_t opset = OpsetOf(model);
  if (model.functions().empty()) return opset;
  Inliner inliner(model);
  SM_RETURN_IF_ERROR(inliner.Expand(*model.mutable_graph(), 0));
  if (opset < 1) {
    for (const onnx::FunctionProto* function : inliner.called())
      opset = std::max(opset, OpsetOf(*function));
  }
  for (const onnx::FunctionProto* function : inliner.called())
    SM_RETURN_IF_ERROR(CheckOpset(*function, opset));
  return opset;
}

}  // namespace sparse_matmul::internal::importer::onnx_reader
