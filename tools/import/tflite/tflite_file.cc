#include "tools/import/tflite/tflite_file.h"

#include <algorithm>
#include <cstddef>
#include <utility>

#include "layers/limits.h"
#include "numerics/platform/errors.h"
#include "numerics/platform/status_macros.h"
#include "tools/import/front/layers/quantisation.h"

namespace sparse_matmul::internal::importer::tflite_reader {
namespace {

using Bytes = absl::Span<const uint8_t>;

template <typename List>
size_t LengthOf(const List* list) {
  return list != nullptr ? list->size() : 0;
}

class Parser {
 public:
  // Tables may share their data, and sparse ones stand for more than they hold.
  explicit Parser(Bytes bytes)
      : bytes_(bytes),
        model_(*schema::GetModel(bytes.data())),
        budget_(std::min(
            kMaxDenseWeights,
            kMaxImportTensor + 16 * static_cast<int64_t>(bytes.size()))) {}

  absl::StatusOr<TfliteFile> Parse() && {
    if (LengthOf(model_.subgraphs()) == 0) return Invalid("it has no graph");
    for (const schema::Subgraph* subgraph : *model_.subgraphs()) {
      SM_ASSIGN_OR_RETURN(file_.subgraphs.emplace_back(),
                          ReadSubgraph(*subgraph));
    }
    for (size_t i = 0; i < LengthOf(model_.signatures()); ++i) {
      const schema::Signature& signature = *model_.signatures()->Get(i);
      if (signature.subgraph() >= file_.subgraphs.size())
        return Invalid("a signature's graph is missing");
      SM_RETURN_IF_ERROR(Spend(LengthOf(signature.key())));
      file_.signatures[signature.subgraph()] =
          flatbuffers::GetString(signature.key());
    }
    return std::move(file_);
  }

 private:
  absl::Status Spend(size_t items) {
    budget_ -= static_cast<int64_t>(items);
    if (budget_ >= 0) return absl::OkStatus();
    return absl::ResourceExhaustedError(
        "its tensors are too large for a file of its size");
  }

  absl::StatusOr<Bytes> DataOf(const schema::Tensor& tensor) const {
    if (tensor.external_buffer() != 0)
      return Invalid("its data are in another file, which is not supported");
    if (tensor.buffer() == 0) return Bytes();
    if (tensor.buffer() >= LengthOf(model_.buffers()))
      return Invalid("its buffer is missing");
    const schema::Buffer& buffer = *model_.buffers()->Get(tensor.buffer());
    if (buffer.offset() > 1) {
      if (buffer.offset() > bytes_.size() ||
          buffer.size() > bytes_.size() - buffer.offset())
        return Invalid("its data lie past the end of the file");
      return bytes_.subspan(buffer.offset(), buffer.size());
    }
    if (buffer.data() == nullptr) return Bytes();
    return Bytes(buffer.data()->data(), buffer.data()->size());
  }

  absl::Status ReadTensor(const schema::Tensor& table, FileTensor& tensor) {
    if (LengthOf(table.shape()) > kMaxImportRank)
      return Invalid("it has more than ", kMaxImportRank, " axes");
    tensor.type = table.type();
    tensor.shape = ListOf(table.shape());
    if (LengthOf(table.signature()) == tensor.shape.size())
      tensor.signature = ListOf(table.signature());
    tensor.is_variable = table.is_variable();
    SM_RETURN_IF_ERROR(CheckShape(tensor.shape, kMaxDenseWeights));
    SM_ASSIGN_OR_RETURN(const Scales scales, ReadScales(table));
    SM_RETURN_IF_ERROR(
        Spend(sizeof(tensor) + tensor.name.size() + scales.factors.size()));
    const std::optional<IntegerType> type = IntegerTypeOf(tensor.type);
    tensor.is_quantised = !scales.factors.empty();
    if (!tensor.is_quantised) tensor.integer_type = type;
    if (type && scales.factors.size() == 1) {
      tensor.range = RangeOf(*type, scales.factors[0],
                             static_cast<double>(scales.zero_points[0]));
    }
    SM_ASSIGN_OR_RETURN(const Bytes data, DataOf(table));
    if (data.empty() && table.sparsity() == nullptr &&
        Count(tensor.shape) > 0) {
      if (scales.factors.size() > 1)
        return Invalid("it is computed, but has a scale for each channel");
      return absl::OkStatus();
    }
    if (tensor.is_variable) return absl::OkStatus();
    SM_RETURN_IF_ERROR(Spend(Count(tensor.shape)));
    file_.elements += Count(tensor.shape);
    SM_ASSIGN_OR_RETURN(tensor.constant,
                        DecodeTensor(table, tensor.shape, data));
    return absl::OkStatus();
  }

  absl::StatusOr<std::vector<int64_t>> ReadIndices(
      const flatbuffers::Vector<int32_t>* list, const Subgraph& graph,
      int least = 0) {
    SM_RETURN_IF_ERROR(Spend(LengthOf(list)));
    std::vector<int64_t> indices = ListOf(list);
    for (const int64_t index : indices) {
      if (index < least || index >= static_cast<int64_t>(graph.tensors.size()))
        return Invalid("it refers to tensor ", index, ", which it lacks");
    }
    return indices;
  }

  absl::StatusOr<FileNode> ReadNode(const schema::Node& table,
                                    const Subgraph& graph) {
    if (table.code_index() >= LengthOf(model_.codes()))
      return Invalid("an operator's code is missing");
    const schema::Code& code = *model_.codes()->Get(table.code_index());
    FileNode node;
    node.code = std::max<int>(code.short_number(), code.number());
    node.custom_name = flatbuffers::GetString(code.custom_name());
    node.table = &table;
    SM_RETURN_IF_ERROR(Spend(sizeof(node) + node.custom_name.size()));
    SM_ASSIGN_OR_RETURN(node.inputs,
                        ReadIndices(table.inputs(), graph, kLeftOut));
    SM_ASSIGN_OR_RETURN(node.outputs, ReadIndices(table.outputs(), graph));
    return node;
  }

  absl::StatusOr<Subgraph> ReadSubgraph(const schema::Subgraph& table) {
    Subgraph graph;
    for (size_t i = 0; i < LengthOf(table.tensors()); ++i) {
      const schema::Tensor& stored = *table.tensors()->Get(i);
      FileTensor& tensor = graph.tensors.emplace_back();
      tensor.name = flatbuffers::GetString(stored.name());
      if (tensor.name.empty()) tensor.name = absl::StrCat("tensor_", i);
      SM_RETURN_IF_ERROR(InContext(Describe("tensor", tensor.name),
                                   ReadTensor(stored, tensor)));
    }
    SM_ASSIGN_OR_RETURN(graph.inputs, ReadIndices(table.inputs(), graph));
    SM_ASSIGN_OR_RETURN(graph.outputs, ReadIndices(table.outputs(), graph));
    for (size_t i = 0; i < LengthOf(table.nodes()); ++i) {
      SM_ASSIGN_OR_RETURN(graph.nodes.emplace_back(),
                          ReadNode(*table.nodes()->Get(i), graph));
    }
    return graph;
  }

  Bytes bytes_;
  const schema::Model& model_;
  int64_t budget_;
  TfliteFile file_;
};

}  // namespace

absl::StatusOr<TfliteFile> ParseTfliteFile(Bytes bytes) {
  if (bytes.size() > kMaxModelBytes)
    return Invalid("too large: the limit is ", kMaxModelBytes, " bytes");
  flatbuffers::Verifier verifier(bytes.data(), bytes.size());
  if (!schema::VerifyModelBuffer(verifier))
    return Invalid(
        "it is damaged or cut short, or is no TensorFlow Lite model");
  return Parser(bytes).Parse();
}

}  // namespace sparse_matmul::internal::importer::tflite_reader
