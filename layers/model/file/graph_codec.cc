#include "layers/model/file/graph_codec.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <utility>
#include <variant>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "layers/limits.h"
#include "layers/model/file/buffer.h"
#include "layers/model/ops/definition.h"

namespace sparse_matmul::internal {
namespace {

using flatbuffers::Offset;
using flatbuffers::Vector;

constexpr uint32_t kFormatVersion = 4;

// A file claims the oldest format that can hold it, so that apps which have not
// been upgraded open all that they can run.
uint32_t FormatNeededBy(const Graph& graph) {
  const auto& sample_rate = graph.description.sample_rate;
  const auto& metadata = graph.description.metadata;
  uint32_t format = sample_rate > 0 || !metadata.empty() ? 4 : 1;
  for (const Node& node : graph.nodes) {
    std::visit(
        [&](const auto& op) {
          format = std::max(format, DefinitionOf(op).FormatNeeded(op));
        },
        node.operation);
  }
  return format;
}

template <typename Table>
std::pair<schema::Operation, Offset<void>> Tagged(Offset<Table> table) {
  // A copy, because the generated constant has no definition to refer to.
  constexpr schema::Operation kTag = schema::OperationTraits<Table>::enum_value;
  return {kTag, table.Union()};
}

Offset<schema::Node> Write(const Node& node, BufferWriter& writer) {
  const auto name = writer.Write(node.name);
  const auto inputs = writer.Write(node.inputs);
  const auto outputs = writer.Write(node.outputs);
  const auto [type, operation] = std::visit(
      [&](const auto& op) {
        return Tagged(DefinitionOf(op).Write(op, writer));
      },
      node.operation);
  return schema::CreateNode(writer.builder(), name, inputs, outputs, type,
                            operation);
}

Offset<schema::Port> Write(const Port& port, BufferWriter& writer) {
  const auto name = writer.Write(port.name);
  return schema::CreatePort(writer.builder(), name, port.value, port.latency);
}

Offset<schema::State> Write(const State& state, BufferWriter& writer) {
  const auto name = writer.Write(state.name);
  const auto [initial, boxes] = writer.WriteUnlessZeros(state.initial);
  return schema::CreateState(writer.builder(), name, state.previous, state.next,
                             initial, boxes);
}

Offset<schema::Metadata> Write(const MetadataEntry& entry,
                               BufferWriter& writer) {
  const auto key = writer.Write(entry.key);
  const auto text = writer.Write(entry.text);
  return schema::CreateMetadata(writer.builder(), key, text,
                                entry.number.has_value(),
                                entry.number.value_or(0));
}

template <typename Table, typename Item>
Offset<Vector<Offset<Table>>> WriteTables(const std::vector<Item>& items,
                                          BufferWriter& writer) {
  std::vector<Offset<Table>> tables;
  tables.reserve(items.size());
  for (const Item& item : items) tables.push_back(Write(item, writer));
  return writer.builder().CreateVector(tables);
}

// Returns whether `node` holds this kind of operation, having read it if so.
template <typename Op, typename Table>
bool TryToRead(const Definition<Op, Table>& definition,
               const schema::Node& node, BufferReader& reader,
               Operation& operation) {
  const Table* table = node.operation_as<Table>();
  if (table != nullptr) operation = definition.Read(*table, reader);
  return table != nullptr;
}

template <typename... Ops>
void ReadOperation(const schema::Node& node, BufferReader& reader,
                   std::variant<Ops...>& operation) {
  if (!(TryToRead(DefinitionOf(Ops()), node, reader, operation) || ...))
    reader.Refuse("a layer's operation is missing or unknown");
}

Node Read(const schema::Node& table, BufferReader& reader) {
  Node node{reader.Read(table.name()),
            reader.Read(table.inputs()),
            reader.Read(table.outputs()),
            {}};
  ReadOperation(table, reader, node.operation);
  return node;
}

Port Read(const schema::Port& port, BufferReader& reader) {
  return {reader.Read(port.name()), port.value(), port.latency()};
}

State Read(const schema::State& state, BufferReader& reader) {
  return {reader.Read(state.name()), state.previous(), state.next(),
          reader.ReadPattern(state.initial(), state.boxes())};
}

MetadataEntry Read(const schema::Metadata& entry, BufferReader& reader) {
  return {reader.Read(entry.key()), reader.Read(entry.text()),
          entry.is_number() ? std::optional(entry.number()) : std::nullopt};
}

// It passes over whatever is out of range, which validation then refuses.
void FillInZeroStates(Graph& graph) {
  int64_t room = kMaxModelValues;
  for (State& state : graph.states) {
    const auto value = static_cast<size_t>(state.previous);
    if (!state.initial.empty() || value >= graph.value_sizes.size()) continue;
    const int size = graph.value_sizes[value];
    if (size > 0 && (room -= size) >= 0) state.initial.resize(size);
  }
}

template <typename Item, typename Table>
std::vector<Item> ReadTables(const Vector<Offset<Table>>* tables,
                             BufferReader& reader) {
  std::vector<Item> items;
  if (tables == nullptr) return items;
  items.reserve(tables->size());
  for (const Table* table : *tables) items.push_back(Read(*table, reader));
  return items;
}

}  // namespace

absl::StatusOr<std::vector<uint8_t>> EncodeGraph(const Graph& graph) {
  const uint32_t format = FormatNeededBy(graph);
  BufferWriter writer(format);
  const auto sizes = writer.Write(graph.value_sizes);
  const auto inputs = WriteTables<schema::Port>(graph.inputs, writer);
  const auto outputs = WriteTables<schema::Port>(graph.outputs, writer);
  const auto states = WriteTables<schema::State>(graph.states, writer);
  const auto nodes = WriteTables<schema::Node>(graph.nodes, writer);
  const auto& sample_rate = graph.description.sample_rate;
  const auto& entries = graph.description.metadata;
  const auto metadata = entries.empty()
                            ? Offset<Vector<Offset<schema::Metadata>>>()
                            : WriteTables<schema::Metadata>(entries, writer);
  flatbuffers::FlatBufferBuilder& builder = writer.builder();
  schema::FinishSizePrefixedModelBuffer(
      builder, schema::CreateModel(builder, format, sizes, inputs, outputs,
                                   states, nodes, sample_rate, metadata));
  if (!writer.HasRoomFor(sizeof(uint32_t))) {  // The checksum follows.
    return absl::OutOfRangeError(absl::StrCat(
        "the model is too large: the limit is ", kMaxModelBytes, " bytes"));
  }
  const uint8_t* bytes = builder.GetBufferPointer();
  return std::vector<uint8_t>(bytes, bytes + builder.GetSize());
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
  BufferReader reader(buffer.size());
  Graph graph{reader.Read(model.value_sizes()),
              ReadTables<Port>(model.inputs(), reader),
              ReadTables<Port>(model.outputs(), reader),
              ReadTables<State>(model.states(), reader),
              ReadTables<Node>(model.nodes(), reader),
              {model.sample_rate(),
               ReadTables<MetadataEntry>(model.metadata(), reader)}};
  if (!reader.status().ok()) return reader.status();
  if (model.format_version() >= 4) FillInZeroStates(graph);
  return graph;
}

}  // namespace sparse_matmul::internal
