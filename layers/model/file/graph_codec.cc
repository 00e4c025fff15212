#include "layers/model/file/graph_codec.h"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <optional>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "flatbuffers/flatbuffers.h"
#include "layers/files/little_endian.h"
#include "layers/limits.h"
#include "layers/two_four.h"
#include "model_generated.h"

namespace sparse_matmul::internal {
namespace {

using flatbuffers::Offset;
using flatbuffers::Vector;

constexpr uint32_t kFormatVersion = 4;

// A file claims the oldest format that can hold it, so that apps which have not
// been upgraded open all that they can run.
uint32_t FormatNeededBy(const Operation& operation) {
  if (const auto* linear = std::get_if<Linear>(&operation)) {
    const Matrix& matrix = linear->matrix;
    if (!matrix.column_scales.empty()) return 4;
    if (matrix.weights.block.two_four) return 3;
    return matrix.weights.type > ElementType::kFixed16 ||
                   !matrix.diagonal.empty()
               ? 2
               : 1;
  }
  if (const auto* unary = std::get_if<Unary>(&operation))
    return unary->function > UnaryFunction::kLog ? 2 : 1;
  if (const auto* binary = std::get_if<Binary>(&operation))
    return binary->function > BinaryFunction::kMax ? 4 : 1;
  if (const auto* reduce = std::get_if<Reduce>(&operation))
    return reduce->function > Reduction::kMax ? 4 : 1;
  if (const auto* constant = std::get_if<Constant>(&operation)) {
    return std::all_of(constant->values.begin(), constant->values.end(),
                       [](float x) { return std::isfinite(x); })
               ? 1
               : 4;
  }
  if (std::holds_alternative<Where>(operation)) return 4;
  return std::holds_alternative<Sample>(operation) ||
                 std::holds_alternative<Select>(operation)
             ? 2
             : 1;
}

// Indexed by schema::WeightType.
constexpr ElementType kWeightTypes[] = {
    ElementType::kFloat32, ElementType::kBfloat16, ElementType::kFloat16,
    ElementType::kFixed16, ElementType::kInt8};

// Each part is written by a statement of its own. As arguments of one call they
// would be written in an order, and so to bytes, that depends on the compiler.
class Encoder {
 public:
  absl::StatusOr<std::vector<uint8_t>> Encode(const Graph& graph) {
    const auto sizes = Write(graph.value_sizes);
    const auto inputs = WriteTables<schema::Port>(graph.inputs);
    const auto outputs = WriteTables<schema::Port>(graph.outputs);
    const auto states = WriteTables<schema::State>(graph.states);
    const auto nodes = WriteTables<schema::Node>(graph.nodes);
    uint32_t format = 1;
    for (const Node& node : graph.nodes)
      format = std::max(format, FormatNeededBy(node.operation));
    schema::FinishSizePrefixedModelBuffer(
        builder_, schema::CreateModel(builder_, format, sizes, inputs, outputs,
                                      states, nodes));
    if (!HasRoomFor(sizeof(uint32_t))) {  // The checksum follows.
      return absl::OutOfRangeError(absl::StrCat(
          "the model is too large: the limit is ", kMaxModelBytes, " bytes"));
    }
    const uint8_t* bytes = builder_.GetBufferPointer();
    return std::vector<uint8_t>(bytes, bytes + builder_.GetSize());
  }

 private:
  // Once false it stays so, and arrays are skipped: an overfull builder aborts.
  bool HasRoomFor(size_t bytes) {
    full_ = full_ || builder_.GetSize() + bytes > size_t{kMaxModelBytes};
    return !full_;
  }

  template <typename Number>
  Offset<Vector<Number>> Write(const std::vector<Number>& numbers) {
    if (!HasRoomFor(numbers.size() * sizeof(Number))) return {};
    return builder_.CreateVector(numbers);
  }

  Offset<flatbuffers::String> Write(const std::string& text) {
    if (!HasRoomFor(text.size())) return {};
    return builder_.CreateString(text);
  }

  template <typename Table, typename Item>
  Offset<Vector<Offset<Table>>> WriteTables(const std::vector<Item>& items) {
    std::vector<Offset<Table>> tables;
    tables.reserve(items.size());
    for (const Item& item : items) tables.push_back(Write(item));
    return builder_.CreateVector(tables);
  }

  Offset<schema::Matrix> Write(const Matrix& matrix) {
    const BlockCsr& weights = matrix.weights;
    const auto type = static_cast<schema::WeightType>(
        std::find(std::begin(kWeightTypes), std::end(kWeightTypes),
                  weights.type) -
        std::begin(kWeightTypes));
    const auto row_starts = Write(weights.row_starts);
    const auto block_cols = Write(weights.block_cols);
    Offset<Vector<uint8_t>> values;
    Offset<Vector<uint16_t>> patterns;
    if (weights.block.two_four) {
      const Squeezed squeezed = Squeeze(weights);
      values = Write(squeezed.values);
      patterns = Write(squeezed.patterns);
    } else {
      values = Write(weights.values);
    }
    const auto row_scales = Write(matrix.row_scales);
    const auto write_any = [this](const std::vector<float>& floats) {
      return floats.empty() ? Offset<Vector<float>>() : Write(floats);
    };
    const auto diagonal = write_any(matrix.diagonal);
    const auto column_scales = write_any(matrix.column_scales);
    return schema::CreateMatrix(
        builder_, type, weights.rows, weights.cols, weights.block.height,
        weights.block.width, row_starts, block_cols, values, row_scales,
        matrix.input_limit, diagonal, patterns, column_scales);
  }

  Offset<schema::Linear> Write(const Linear& linear) {
    const auto matrix = Write(linear.matrix);
    const auto bias = Write(linear.bias);
    return schema::CreateLinear(builder_, matrix, bias, linear.positions);
  }

  Offset<schema::Constant> Write(const Constant& constant) {
    return schema::CreateConstant(builder_, Write(constant.values));
  }

  Offset<schema::Gather> Write(const Gather& gather) {
    return schema::CreateGather(builder_, Write(gather.indices));
  }

  Offset<schema::Unary> Write(Unary unary) {
    return schema::CreateUnary(builder_, static_cast<uint8_t>(unary.function),
                               unary.alpha, unary.beta);
  }

  Offset<schema::Binary> Write(Binary binary) {
    return schema::CreateBinary(builder_,
                                static_cast<uint8_t>(binary.function));
  }

  Offset<schema::Reduce> Write(Reduce reduce) {
    return schema::CreateReduce(builder_,
                                static_cast<uint8_t>(reduce.function));
  }

  Offset<schema::GruCell> Write(GruCell /*cell*/) {
    return schema::CreateGruCell(builder_);
  }

  Offset<schema::LstmCell> Write(LstmCell /*cell*/) {
    return schema::CreateLstmCell(builder_);
  }

  Offset<schema::Sample> Write(Sample /*sample*/) {
    return schema::CreateSample(builder_);
  }

  Offset<schema::Select> Write(Select /*select*/) {
    return schema::CreateSelect(builder_);
  }

  Offset<schema::Where> Write(Where /*where*/) {
    return schema::CreateWhere(builder_);
  }

  template <typename Table>
  static std::pair<schema::Operation, Offset<void>> Tagged(
      Offset<Table> table) {
    // A copy, because the generated constant has no definition to refer to.
    constexpr schema::Operation kTag =
        schema::OperationTraits<Table>::enum_value;
    return {kTag, table.Union()};
  }

  Offset<schema::Node> Write(const Node& node) {
    const auto name = Write(node.name);
    const auto inputs = Write(node.inputs);
    const auto outputs = Write(node.outputs);
    const auto [type, operation] = std::visit(
        [this](const auto& alternative) { return Tagged(Write(alternative)); },
        node.operation);
    return schema::CreateNode(builder_, name, inputs, outputs, type, operation);
  }

  Offset<schema::Port> Write(const Port& port) {
    const auto name = Write(port.name);
    return schema::CreatePort(builder_, name, port.value);
  }

  Offset<schema::State> Write(const State& state) {
    const auto name = Write(state.name);
    const auto initial = Write(state.initial);
    return schema::CreateState(builder_, name, state.previous, state.next,
                               initial);
  }

  flatbuffers::FlatBufferBuilder builder_;
  bool full_ = false;
};

// Copies a verified buffer into a Graph. An absent array reads as empty.
class Decoder {
 public:
  explicit Decoder(size_t buffer_bytes) : unread_bytes_(buffer_bytes) {}

  absl::StatusOr<Graph> Decode(const schema::Model& model) {
    Graph graph{Read(model.value_sizes()), ReadTables<Port>(model.inputs()),
                ReadTables<Port>(model.outputs()),
                ReadTables<State>(model.states()),
                ReadTables<Node>(model.nodes())};
    if (!status_.ok()) return status_;
    return graph;
  }

 private:
  void Refuse(const char* cause) {
    status_.Update(absl::DataLossError(absl::StrCat("corrupt: ", cause)));
  }

  // Tables may point at the same array, which would let a small file fill the
  // memory. So no more is copied than the buffer holds.
  template <typename Number>
  std::vector<Number> Read(const Vector<Number>* numbers) {
    if (numbers == nullptr) return {};
    const size_t bytes = numbers->size() * sizeof(Number);
    if (bytes > unread_bytes_) {
      Refuse("its arrays overlap");
      return {};
    }
    unread_bytes_ -= bytes;
    return {numbers->data(), numbers->data() + numbers->size()};
  }

  std::string Read(const flatbuffers::String* text) {
    const std::vector<char> characters = Read<char>(text);
    return {characters.begin(), characters.end()};
  }

  template <typename Item, typename Table>
  std::vector<Item> ReadTables(const Vector<Offset<Table>>* tables) {
    std::vector<Item> items;
    if (tables == nullptr) return items;
    items.reserve(tables->size());
    for (const Table* table : *tables) items.push_back(Read(*table));
    return items;
  }

  std::vector<uint8_t> ReadValues(const schema::Matrix& matrix,
                                  ElementType type) {
    if (matrix.patterns() == nullptr) return Read(matrix.values());
    std::optional<std::vector<uint8_t>> values =
        Unsqueeze({Read(matrix.values()), Read(matrix.patterns())}, type);
    if (values.has_value()) return *std::move(values);
    Refuse("a 2:4 matrix's patterns are malformed");
    return {};
  }

  Matrix Read(const schema::Matrix* matrix) {
    if (matrix == nullptr || matrix->type() > schema::WeightType::MAX) {
      Refuse("a matrix is missing or of an unknown type");
      return {};
    }
    const ElementType type = kWeightTypes[static_cast<size_t>(matrix->type())];
    return {{type,
             matrix->rows(),
             matrix->cols(),
             {matrix->block_height(), matrix->block_width(),
              matrix->patterns() != nullptr},
             Read(matrix->row_starts()),
             Read(matrix->block_cols()),
             ReadValues(*matrix, type)},
            Read(matrix->row_scales()),
            matrix->input_limit(),
            Read(matrix->diagonal()),
            Read(matrix->column_scales())};
  }

  Operation ReadOperation(const schema::Node& node) {
    if (const schema::Linear* linear = node.operation_as_Linear()) {
      return Linear{Read(linear->matrix()), Read(linear->bias()),
                    linear->positions()};
    }
    if (const schema::Constant* constant = node.operation_as_Constant()) {
      return Constant{Read(constant->values())};
    }
    if (const schema::Gather* gather = node.operation_as_Gather()) {
      return Gather{Read(gather->indices())};
    }
    if (const schema::Unary* unary = node.operation_as_Unary()) {
      return Unary{static_cast<UnaryFunction>(unary->function()),
                   unary->alpha(), unary->beta()};
    }
    if (const schema::Binary* binary = node.operation_as_Binary()) {
      return Binary{static_cast<BinaryFunction>(binary->function())};
    }
    if (const schema::Reduce* reduce = node.operation_as_Reduce()) {
      return Reduce{static_cast<Reduction>(reduce->function())};
    }
    if (node.operation_as_GruCell() != nullptr) return GruCell{};
    if (node.operation_as_LstmCell() != nullptr) return LstmCell{};
    if (node.operation_as_Sample() != nullptr) return Sample{};
    if (node.operation_as_Select() != nullptr) return Select{};
    if (node.operation_as_Where() != nullptr) return Where{};
    Refuse("a layer's operation is missing or unknown");
    return {};
  }

  Node Read(const schema::Node& node) {
    return {Read(node.name()), Read(node.inputs()), Read(node.outputs()),
            ReadOperation(node)};
  }

  Port Read(const schema::Port& port) {
    return {Read(port.name()), port.value()};
  }

  State Read(const schema::State& state) {
    return {Read(state.name()), state.previous(), state.next(),
            Read(state.initial())};
  }

  size_t unread_bytes_;
  absl::Status status_;
};

}  // namespace

absl::StatusOr<std::vector<uint8_t>> EncodeGraph(const Graph& graph) {
  return Encoder().Encode(graph);
}

bool HasModelIdentifier(absl::Span<const uint8_t> bytes) {
  // It follows the size and the offset of the root table.
  return bytes.size() >= 3 * sizeof(uint32_t) &&
         flatbuffers::BufferHasIdentifier(
             bytes.data(), schema::ModelIdentifier(), /*size_prefixed=*/true);
}

absl::StatusOr<Graph> DecodeGraph(absl::Span<const uint8_t> buffer) {
  // FlatBuffers reads numbers in place.
  std::vector<uint8_t> aligned;
  if (reinterpret_cast<uintptr_t>(buffer.data()) % alignof(uint64_t) != 0) {
    aligned.assign(buffer.begin(), buffer.end());
    buffer = aligned;
  }
  flatbuffers::Verifier verifier(buffer.data(), buffer.size());
  if (!schema::VerifySizePrefixedModelBuffer(verifier)) {
    return absl::DataLossError("corrupt: its tables are malformed");
  }
  const schema::Model& model = *schema::GetSizePrefixedModel(buffer.data());
  if (model.format_version() > kFormatVersion) {
    return absl::UnimplementedError(
        absl::StrCat("written by a newer release, in format ",
                     model.format_version(), ". This one reads up to format ",
                     kFormatVersion, ": upgrade sparse_matmul"));
  }
  return Decoder(buffer.size()).Decode(model);
}

}  // namespace sparse_matmul::internal
