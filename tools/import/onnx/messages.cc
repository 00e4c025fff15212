#include "tools/import/onnx/messages.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <optional>
#include <string>
#include <type_traits>
#include <vector>

#include "layers/files/little_endian.h"
#include "numerics/platform/errors.h"

namespace sparse_matmul::internal::importer::onnx_reader {
namespace {

// Bounds on the stack and memory that a file can ask for. The depth is that of
// Protobuf's own parser. A packed integer may grow from one byte to eight.
constexpr int kMaxDepth = 100;
constexpr uint64_t kSpareBytes = uint64_t{1} << 26;
constexpr uint64_t kBytesPerFileByte = 16;

struct Corrupt : std::exception {};
struct TooLarge : std::exception {};

enum class Wire { kVarint, kFixed64, kBytes, kGroup, kEndOfGroup, kFixed32 };

template <typename Number>
constexpr Wire kWireOf = std::is_integral_v<Number> ? Wire::kVarint
                         : sizeof(Number) == 4      ? Wire::kFixed32
                                                    : Wire::kFixed64;

struct Field {
  uint32_t number = 0;
  Wire wire = Wire::kVarint;
  absl::string_view bytes;  // Its value, without a tag or a length.
};

// Each of these removes what it reads from the front of `bytes`.
absl::string_view TakeBytes(absl::string_view& bytes, uint64_t count) {
  if (count > bytes.size()) throw Corrupt();
  const absl::string_view taken = bytes.substr(0, count);
  bytes.remove_prefix(count);
  return taken;
}

template <typename Number>
Number Take(absl::string_view& bytes) {
  if constexpr (std::is_integral_v<Number>) {
    uint64_t value = 0;
    for (int shift = 0; shift < 64; shift += 7) {
      const auto byte = static_cast<uint8_t>(TakeBytes(bytes, 1)[0]);
      value |= uint64_t{byte & 0x7FU} << shift;
      if (byte < 0x80) return static_cast<Number>(value);
    }
    throw Corrupt();
  } else {
    return LoadLittleEndian<Number>(reinterpret_cast<const uint8_t*>(
        TakeBytes(bytes, sizeof(Number)).data()));
  }
}

Field TakeField(absl::string_view& bytes, int depth) {
  const auto tag = Take<uint32_t>(bytes);
  const uint32_t number = tag >> 3;
  const auto wire = static_cast<Wire>(tag & 7);
  if (number == 0) throw Corrupt();
  switch (wire) {
    case Wire::kVarint: {
      const absl::string_view start = bytes;
      Take<uint64_t>(bytes);
      return {number, wire, start.substr(0, start.size() - bytes.size())};
    }
    case Wire::kFixed32:
      return {number, wire, TakeBytes(bytes, 4)};
    case Wire::kFixed64:
      return {number, wire, TakeBytes(bytes, 8)};
    case Wire::kBytes:
      return {number, wire, TakeBytes(bytes, Take<uint64_t>(bytes))};
    case Wire::kGroup: {
      if (depth >= kMaxDepth) throw Corrupt();
      Field inner;
      while (inner.wire != Wire::kEndOfGroup)
        inner = TakeField(bytes, depth + 1);
      if (inner.number != number) throw Corrupt();
      return {number, wire, {}};
    }
    case Wire::kEndOfGroup:
      return {number, wire, {}};
  }
  throw Corrupt();
}

template <typename Number>
size_t CountPacked(absl::string_view bytes) {
  if constexpr (std::is_integral_v<Number>) {
    return std::count_if(bytes.begin(), bytes.end(),
                         [](uint8_t byte) { return byte < 0x80; });
  } else {
    return bytes.size() / sizeof(Number);
  }
}

// Whether a field can hold one `T`. If not, it is skipped as an unknown one is.
template <typename T>
bool Holds(const Field& field) {
  return field.wire == (std::is_arithmetic_v<T> ? kWireOf<T> : Wire::kBytes);
}

// Throws `Corrupt` or `TooLarge`.
class Parser {
 public:
  explicit Parser(uint64_t limit) : limit_(limit) {}

  // Adds to what `message` has, as a message that comes twice is merged.
  template <typename Message>
  void Parse(absl::string_view bytes, Message& message) {
    if (++depth_ > kMaxDepth) throw Corrupt();
    const uint64_t spent_before = spent_;
    for (absl::string_view rest = bytes; !rest.empty();) {
      const Field field = TakeField(rest, depth_);
      if (field.wire == Wire::kEndOfGroup) throw Corrupt();
      Read(field, message);
    }
    if constexpr (std::is_same_v<Message, AttributeProto> ||
                  std::is_same_v<Message, FunctionProto> ||
                  std::is_same_v<Message, ModelProto>) {
      message.space = sizeof(Message) + (spent_ - spent_before) + bytes.size();
    }
    --depth_;
  }

 private:
  void Spend(uint64_t bytes) {
    if (bytes > limit_ - spent_) throw TooLarge();
    spent_ += bytes;
  }

  template <typename T>
  void MakeRoom(std::vector<T>& list, size_t more) {
    if (more <= list.capacity() - list.size()) return;
    const size_t capacity = std::max(list.size() + more, 2 * list.capacity());
    Spend(uint64_t{capacity - list.capacity()} * sizeof(T));
    list.reserve(capacity);
  }

  template <typename T>
  void Set(Field field, T& value) {
    if (!Holds<T>(field)) return;
    if constexpr (std::is_arithmetic_v<T>) {
      value = Take<T>(field.bytes);
    } else if constexpr (std::is_same_v<T, absl::string_view>) {
      value = field.bytes;
    } else if constexpr (std::is_same_v<T, std::string>) {
      Spend(field.bytes.size());
      value = std::string(field.bytes);
    } else {
      Parse(field.bytes, value);
    }
  }

  template <typename T>
  void Set(const Field& field, std::optional<T>& value) {
    if (Holds<T>(field)) Set(field, value ? *value : value.emplace());
  }

  template <typename T>
  void SetOnly(const Field& field, std::vector<T>& one_or_none) {
    if (one_or_none.empty()) return Add(field, one_or_none);
    Set(field, one_or_none.front());
  }

  // A value that the enumeration lacks is skipped.
  void SetEnum(const Field& field, int32_t last, int32_t& value) {
    int32_t read = value;
    Set(field, read);
    if (read >= 0 && read <= last) value = read;
  }

  template <typename T>
  void Add(Field field, std::vector<T>& list) {
    if (Holds<T>(field)) {
      MakeRoom(list, 1);
      return Set(field, list.emplace_back());
    }
    if constexpr (std::is_arithmetic_v<T>) {
      if (field.wire != Wire::kBytes) return;
      MakeRoom(list, CountPacked<T>(field.bytes));
      while (!field.bytes.empty()) list.push_back(Take<T>(field.bytes));
    }
  }

  void Read(const Field& field, EntryProto& entry) {
    if (field.number == 1) Set(field, entry.key);
    if (field.number == 2) Set(field, entry.value);
  }

  void Read(const Field& field, TensorProto& tensor) {
    if (field.number == 1) Add(field, tensor.dims);
    if (field.number == 2) Set(field, tensor.data_type);
    if (field.number == 4) Add(field, tensor.float_data);
    if (field.number == 5) Add(field, tensor.int32_data);
    if (field.number == 7) Add(field, tensor.int64_data);
    if (field.number == 8) Set(field, tensor.name);
    if (field.number == 9) Set(field, tensor.raw_data);
    if (field.number == 10) Add(field, tensor.double_data);
    if (field.number == 11) Add(field, tensor.uint64_data);
    if (field.number == 13) Add(field, tensor.external_data);
    if (field.number == 14)
      SetEnum(field, TensorProto::kExternal, tensor.data_location);
  }

  void Read(const Field& field, SparseTensorProto& tensor) {
    if (field.number == 1) Set(field, tensor.values);
    if (field.number == 2) Set(field, tensor.indices);
    if (field.number == 3) Add(field, tensor.dims);
  }

  // It has a size or a name, whichever comes last.
  void Read(const Field& field, DimensionProto& dim) {
    if (field.number == 1 && Holds<int64_t>(field)) {
      dim = {};
      Set(field, dim.dim_value);
    }
    if (field.number == 2 && field.wire == Wire::kBytes) dim = {0, field.bytes};
  }

  void Read(const Field& field, ShapeProto& shape) {
    if (field.number == 1) Add(field, shape.dim);
  }

  void Read(const Field& field, TensorTypeProto& type) {
    if (field.number == 1) Set(field, type.elem_type);
    if (field.number == 2) Set(field, type.shape);
  }

  void Read(const Field& field, TypeProto& type) {
    if (field.number == 1) Set(field, type.tensor_type);
    // A sequence, a map, a sparse tensor or an optional takes its place.
    for (const uint32_t other : {4, 5, 8, 9}) {
      if (field.number == other && field.wire == Wire::kBytes) type = {};
    }
  }

  void Read(const Field& field, ValueInfoProto& info) {
    if (field.number == 1) Set(field, info.name);
    if (field.number == 2) Set(field, info.type);
  }

  void Read(const Field& field, AttributeProto& attribute) {
    if (field.number == 1) Set(field, attribute.name);
    if (field.number == 2) Set(field, attribute.f);
    if (field.number == 3) Set(field, attribute.i);
    if (field.number == 4) Set(field, attribute.s);
    if (field.number == 5) SetOnly(field, attribute.t);
    if (field.number == 6) SetOnly(field, attribute.g);
    if (field.number == 7) Add(field, attribute.floats);
    if (field.number == 8) Add(field, attribute.ints);
    if (field.number == 9) Add(field, attribute.strings);
    if (field.number == 20)
      SetEnum(field, AttributeProto::kLastType, attribute.type);
    if (field.number == 21) Set(field, attribute.ref_attr_name);
    if (field.number == 22) SetOnly(field, attribute.sparse_tensor);
  }

  void Read(const Field& field, NodeProto& node) {
    if (field.number == 1) Add(field, node.input);
    if (field.number == 2) Add(field, node.output);
    if (field.number == 3) Set(field, node.name);
    if (field.number == 4) Set(field, node.op_type);
    if (field.number == 5) Add(field, node.attribute);
    if (field.number == 7) Set(field, node.domain);
    if (field.number == 8) Set(field, node.overload);
  }

  void Read(const Field& field, GraphProto& graph) {
    if (field.number == 1) Add(field, graph.node);
    if (field.number == 5) Add(field, graph.initializer);
    if (field.number == 11) Add(field, graph.input);
    if (field.number == 12) Add(field, graph.output);
    if (field.number == 15) Add(field, graph.sparse_initializer);
  }

  void Read(const Field& field, OpsetProto& opset) {
    if (field.number == 1) Set(field, opset.domain);
    if (field.number == 2) Set(field, opset.version);
  }

  void Read(const Field& field, FunctionProto& function) {
    if (field.number == 1) Set(field, function.name);
    if (field.number == 4) Add(field, function.input);
    if (field.number == 5) Add(field, function.output);
    if (field.number == 6) Add(field, function.attribute);
    if (field.number == 7) Add(field, function.node);
    if (field.number == 9) Add(field, function.opset_import);
    if (field.number == 10) Set(field, function.domain);
    if (field.number == 11) Add(field, function.attribute_proto);
    if (field.number == 13) Set(field, function.overload);
  }

  void Read(const Field& field, ModelProto& model) {
    if (field.number == 7) Set(field, model.graph);
    if (field.number == 8) Add(field, model.opset_import);
    if (field.number == 25) Add(field, model.functions);
  }

  uint64_t limit_;
  uint64_t spent_ = 0;
  int depth_ = -1;  // The model is at 0.
};

}  // namespace

absl::StatusOr<ModelProto> ParseModelProto(absl::Span<const uint8_t> bytes) {
  constexpr char kCorrupt[] =
      "it is not an ONNX model, or is truncated or corrupt";
  const uint64_t limit = kSpareBytes + kBytesPerFileByte * bytes.size();
  ModelProto model;
  try {
    Parser(limit).Parse(
        {reinterpret_cast<const char*>(bytes.data()), bytes.size()}, model);
  } catch (const Corrupt&) {
    return Invalid(kCorrupt);
  } catch (const TooLarge&) {
    return Invalid("it has so many parts that they would take more than ",
                   limit, " bytes of memory");
  }
  if (!model.graph) return Invalid(kCorrupt);
  return model;
}

}  // namespace sparse_matmul::internal::importer::onnx_reader
