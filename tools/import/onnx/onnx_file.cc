#include "tools/import/onnx/onnx_file.h"

#include <algorithm>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "layers/limits.h"
#include "numerics/platform/errors.h"
#include "numerics/platform/status_macros.h"
#include "tools/import/onnx/functions.h"
#include "tools/import/onnx/messages.h"
#include "tools/import/onnx/node_order.h"
#include "tools/import/onnx/tensor_reader.h"

namespace sparse_matmul::internal::importer::onnx_reader {
namespace {

FileInput ReadInput(const ValueInfoProto& proto) {
  const TensorTypeProto& type = proto.type.tensor_type;
  FileInput input{proto.name, KindOfType(type.elem_type), std::nullopt,
                  type.elem_type};
  if (!type.shape) return input;
  std::vector<SourceAxis>& axes = input.axes.emplace();
  for (const auto& dim : type.shape->dim) {
    SourceAxis& axis = axes.emplace_back();
    axis.name = std::string(dim.dim_param);
    // Some exporters write a dynamic size as 0 or -1.
    if (dim.dim_value > 0) axis.size = dim.dim_value;
  }
  return input;
}

bool MakesFloat64(const AttributeProto& attribute) {
  constexpr int kDouble = TensorProto::kDouble;
  return (attribute.name == "to" && attribute.i == kDouble) ||
         (!attribute.t.empty() && attribute.t[0].data_type == kDouble) ||
         (!attribute.sparse_tensor.empty() &&
          attribute.sparse_tensor[0].values.data_type == kDouble);
}

std::vector<std::string> Float64Names(const GraphProto& graph) {
  std::vector<std::string> names;
  const auto note = [&](const std::string& name, int type) {
    if (type == TensorProto::kDouble) names.push_back(name);
  };
  for (const auto& input : graph.input)
    note(input.name, input.type.tensor_type.elem_type);
  for (const auto& dense : graph.initializer) note(dense.name, dense.data_type);
  for (const auto& sparse : graph.sparse_initializer)
    note(sparse.values.name, sparse.values.data_type);
  for (const auto& node : graph.node) {
    if (std::any_of(node.attribute.begin(), node.attribute.end(), MakesFloat64))
      names.insert(names.end(), node.output.begin(), node.output.end());
  }
  return names;
}

// `ParseModelProto` and `InlineFunctions` bound the depth to which graphs nest.
// NOLINTBEGIN(misc-no-recursion)
absl::StatusOr<FileGraph> ReadGraph(const GraphProto& proto,
                                    TensorReader& tensors);

absl::StatusOr<Attribute> ReadAttribute(const AttributeProto& proto,
                                        TensorReader& tensors) {
  Attribute attribute;
  std::vector<double>& numbers = attribute.numbers;
  numbers.assign(proto.floats.begin(), proto.floats.end());
  numbers.insert(numbers.end(), proto.ints.begin(), proto.ints.end());
  attribute.integers.assign(proto.ints.begin(), proto.ints.end());
  for (const absl::string_view text : proto.strings)
    attribute.strings.emplace_back(text);
  // Writers that use proto3 leave out a number that is zero.
  if (proto.f || proto.type == AttributeProto::kFloat) {
    numbers.push_back(proto.f.value_or(0));
  } else if (proto.i || proto.type == AttributeProto::kInt) {
    numbers.push_back(static_cast<double>(proto.i.value_or(0)));
    attribute.integers.push_back(proto.i.value_or(0));
  } else if (proto.s) {
    attribute.strings.emplace_back(*proto.s);
  } else if (!proto.t.empty()) {
    SM_ASSIGN_OR_RETURN(attribute.tensor, tensors.Read(proto.t[0]));
  } else if (!proto.sparse_tensor.empty()) {
    SM_ASSIGN_OR_RETURN(attribute.tensor, tensors.Read(proto.sparse_tensor[0]));
  } else if (!proto.g.empty()) {
    SM_ASSIGN_OR_RETURN(FileGraph graph, ReadGraph(proto.g[0], tensors));
    attribute.graph = std::make_shared<const FileGraph>(std::move(graph));
  }
  return attribute;
}

absl::StatusOr<FileNode> ReadNode(const NodeProto& proto,
                                  TensorReader& tensors) {
  FileNode node;
  node.inputs = proto.input;
  node.outputs = proto.output;
  node.name = proto.name;
  for (const std::string& output : node.outputs) {
    if (node.name.empty()) node.name = output;
  }
  node.type = IsOnnxDomain(proto.domain)
                  ? std::string(proto.op_type)
                  : absl::StrCat(proto.domain, ".", proto.op_type);
  for (const AttributeProto& attribute : proto.attribute) {
    SM_ASSIGN_OR_RETURN(node.attributes[std::string(attribute.name)],
                        InContext(Describe("node", node.name),
                                  ReadAttribute(attribute, tensors)));
  }
  return node;
}

absl::StatusOr<FileGraph> ReadGraph(const GraphProto& proto,
                                    TensorReader& tensors) {
  FileGraph graph;
  graph.float64 = Float64Names(proto);
  for (const auto& input : proto.input) {
    graph.inputs.push_back(ReadInput(input));
  }
  for (const auto& output : proto.output) {
    graph.outputs.push_back(output.name);
  }
  for (const auto& dense : proto.initializer) {
    SM_ASSIGN_OR_RETURN(
        graph.initializers[dense.name],
        InContext(Describe("tensor", dense.name), tensors.Read(dense)));
  }
  for (const auto& sparse : proto.sparse_initializer) {
    const std::string& name = sparse.values.name;
    SM_ASSIGN_OR_RETURN(
        graph.initializers[name],
        InContext(Describe("tensor", name), tensors.Read(sparse)));
  }
  for (const auto& node : proto.node) {
    SM_ASSIGN_OR_RETURN(graph.nodes.emplace_back(), ReadNode(node, tensors));
  }
  SortNodes(graph);
  return graph;
}
// NOLINTEND(misc-no-recursion)

}  // namespace

bool FileNode::Has(const std::string& attribute) const {
  return attributes.count(attribute) != 0;
}

const Attribute& FileNode::Get(const std::string& attribute) const {
  static const Attribute kAbsent;
  const auto found = attributes.find(attribute);
  return found == attributes.end() ? kAbsent : found->second;
}

double FileNode::Number(const std::string& attribute, double otherwise) const {
  const std::vector<double>& numbers = Get(attribute).numbers;
  return numbers.empty() ? otherwise : numbers.front();
}

int64_t FileNode::Integer(const std::string& attribute,
                          int64_t otherwise) const {
  return ToInteger(Number(attribute, static_cast<double>(otherwise)));
}

std::string FileNode::String(const std::string& attribute,
                             const char* otherwise) const {
  const std::vector<std::string>& strings = Get(attribute).strings;
  return strings.empty() ? otherwise : strings.front();
}

std::vector<int64_t> FileNode::Integers(const std::string& attribute) const {
  const std::vector<double>& numbers = Get(attribute).numbers;
  std::vector<int64_t> integers(numbers.size());
  std::transform(numbers.begin(), numbers.end(), integers.begin(), ToInteger);
  return integers;
}

absl::StatusOr<OnnxFile> ParseOnnxFile(const std::string& path,
                                       absl::Span<const uint8_t> bytes) {
  if (bytes.size() > kMaxModelBytes) {
    return Invalid("it is larger than ", kMaxModelBytes, " bytes");
  }
  SM_ASSIGN_OR_RETURN(ModelProto model, ParseModelProto(bytes));
  OnnxFile file;
  SM_ASSIGN_OR_RETURN(file.opset, InlineFunctions(model));
  if (file.opset < 1) {
    return Invalid("it names no ONNX opset, so it may be truncated");
  }
  // Sparse tensors, and those that share a side file, take far more memory than
  // they do bytes. So all are counted before any is read.
  TensorReader shapes = TensorReader::ShapesOnly();
  SM_RETURN_IF_ERROR(ReadGraph(*model.graph, shapes).status());
  TensorReader tensors(path);
  SM_ASSIGN_OR_RETURN(file.graph, ReadGraph(*model.graph, tensors));
  file.elements = tensors.elements();
  file.side_files = tensors.SideFiles();
  return file;
}

}  // namespace sparse_matmul::internal::importer::onnx_reader
