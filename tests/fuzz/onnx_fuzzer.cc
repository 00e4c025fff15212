// Fuzzes the ONNX importer. The parts of an input are the model, its side file,
// and flags such as "--shape x=1x4", one a line.

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <iterator>
#include <limits>
#include <map>
#include <random>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "protozero/pbf_reader.hpp"
#include "protozero/pbf_writer.hpp"
#include "tests/fuzz/convert_and_step.h"
#include "tests/fuzz/harness.h"
#include "tools/cli/onnx_flags.h"
#include "tools/import/onnx/import_onnx.h"

namespace sparse_matmul::internal {
namespace {

importer::PortOptions ParseFlags(const std::string& lines) {
  importer::PortOptions options;
  for (absl::string_view line : absl::StrSplit(lines, '\n')) {
    if (absl::ConsumePrefix(&line, "--state ")) {
      AddStateFlag(line, options).IgnoreError();
    } else if (absl::ConsumePrefix(&line, "--shape ")) {
      AddShapeFlag(line, options).IgnoreError();
    } else if (absl::ConsumePrefix(&line, "--set ")) {
      AddSetFlag(line, options).IgnoreError();
    } else if (absl::ConsumePrefix(&line, "--time-axis ")) {
      AddTimeAxisFlag(line, options).IgnoreError();
    } else if (absl::ConsumePrefix(&line, "--keep-output ")) {
      AddKeepOutputFlag(line, options).IgnoreError();
    }
  }
  return options;
}

void Fuzz(const std::vector<Bytes>& parts) {
  WriteScratch("dynamo.onnx.data", parts[1]);  // As the seeds name it.
  auto model = ImportOnnx(ScratchPath("model.onnx"), parts[0],
                          ParseFlags(TextOf(parts[2])));
  // This is how an exception comes out.
  if (absl::IsInternal(model.status())) RequireOk(model.status());
  if (model.ok()) ConvertAndStep(model->graph, parts[0].size());
}

using Wire = protozero::pbf_wire_type;

// What a field with a length holds. Those after `kIntegers` are messages.
enum Kind {
  kText,
  kRaw,
  kIntegers,
  kModel,
  kGraph,
  kNode,
  kAttribute,
  kTensor,
  kSparse,
  kValueInfo,
  kType,
  kTensorType,
  kShape,
  kDimension,
  kFunction,
  kOpset,
  kEntry
};

// A field of onnx.proto, by its message and its number.
using Key = std::pair<Kind, uint32_t>;
constexpr uint32_t kLastNumber = 25;

constexpr std::pair<Key, Kind> kKinds[] = {
    {{kModel, 7}, kGraph},        {{kModel, 8}, kOpset},
    {{kModel, 25}, kFunction},    {{kGraph, 1}, kNode},
    {{kGraph, 5}, kTensor},       {{kGraph, 11}, kValueInfo},
    {{kGraph, 12}, kValueInfo},   {{kGraph, 15}, kSparse},
    {{kNode, 5}, kAttribute},     {{kAttribute, 5}, kTensor},
    {{kAttribute, 6}, kGraph},    {{kAttribute, 8}, kIntegers},
    {{kAttribute, 22}, kSparse},  {{kTensor, 1}, kIntegers},
    {{kTensor, 4}, kRaw},         {{kTensor, 5}, kIntegers},
    {{kTensor, 7}, kIntegers},    {{kTensor, 9}, kRaw},
    {{kTensor, 13}, kEntry},      {{kSparse, 1}, kTensor},
    {{kSparse, 2}, kTensor},      {{kSparse, 3}, kIntegers},
    {{kValueInfo, 2}, kType},     {{kType, 1}, kTensorType},
    {{kTensorType, 2}, kShape},   {{kShape, 1}, kDimension},
    {{kFunction, 7}, kNode},      {{kFunction, 9}, kOpset},
    {{kFunction, 11}, kAttribute}};

struct Field {
  Key key = {kText, 0};
  Wire wire = Wire::length_delimited;
  Kind kind = kText;
  uint64_t bits = 0;          // Of a number.
  std::string bytes;          // Of a text or raw data.
  std::vector<Field> fields;  // Of a message.
};

Field NewField(Key key, Wire wire) {
  Field field;
  field.key = key;
  field.wire = wire;
  for (const auto& [known, kind] : kKinds) {
    if (known == key && wire == Wire::length_delimited) field.kind = kind;
  }
  return field;
}

// Throws if the bytes are not a message.
void Decode(protozero::pbf_reader reader, Field& message, int depth) {
  constexpr size_t kLongestList = 64;  // In bytes. A longer one is weights.
  if (depth > 128) throw protozero::exception();
  while (reader.next()) {
    Field field = NewField({message.kind, reader.tag()}, reader.wire_type());
    if (field.wire == Wire::varint) {
      field.bits = reader.get_uint64();
    } else if (field.wire == Wire::fixed32) {
      field.bits = reader.get_fixed32();
    } else if (field.wire == Wire::fixed64) {
      field.bits = reader.get_fixed64();
    } else if (field.kind > kIntegers) {
      Decode(reader.get_message(), field, depth + 1);
    } else if (field.kind == kIntegers &&
               protozero::pbf_reader(reader).get_view().size() <=
                   kLongestList) {
      for (const uint64_t bits : reader.get_packed_uint64())
        message.fields.emplace_back(NewField(field.key, Wire::varint)).bits =
            bits;
      continue;
    } else {
      field.bytes = reader.get_bytes();
    }
    message.fields.push_back(std::move(field));
  }
}

std::string Encode(const Field& message) {
  std::string bytes;
  protozero::pbf_writer writer(bytes);
  for (const Field& field : message.fields) {
    const uint32_t number = field.key.second;
    if (field.wire == Wire::varint) {
      writer.add_uint64(number, field.bits);
    } else if (field.wire == Wire::fixed32) {
      writer.add_fixed32(number, field.bits);
    } else if (field.wire == Wire::fixed64) {
      writer.add_fixed64(number, field.bits);
    } else {
      writer.add_bytes(number,
                       field.kind > kIntegers ? Encode(field) : field.bytes);
    }
  }
  return bytes;
}

// Mutates a model field by field. Mutating its bytes mostly breaks the nested
// lengths, and then tests nothing but the parser.
class FieldMutator {
 public:
  // Changes, adds or removes a few fields, at any depth.
  void Mutate(Field& model, unsigned int seed) {
    random_.seed(seed);
    do {
      const std::vector<Slot> slots = ListSlots(model);
      if (slots.empty()) return;
      const auto [message, index] = slots[Below(slots.size())];
      std::vector<Field>& fields = message->fields;
      switch (Below(8)) {
        case 0:
          fields.erase(fields.begin() + index);
          break;
        case 1:
          Change(fields.emplace_back(fields[index]));
          break;
        case 2:
          fields.push_back(AnyField(message->kind));
          break;
        default:
          Change(fields[index]);
      }
    } while (Below(3) == 0);
  }

 private:
  using Slot = std::pair<Field*, size_t>;  // A message, and a place in it.

  static std::vector<Slot> ListSlots(Field& model) {
    std::vector<Slot> slots;
    for (std::vector<Field*> pending = {&model}; !pending.empty();) {
      Field* const message = pending.back();
      pending.pop_back();
      std::map<Key, int> counts;
      for (size_t i = 0; i < message->fields.size(); ++i) {
        Field& field = message->fields[i];
        const bool nested = field.kind > kIntegers;
        if (nested) pending.push_back(&field);
        // Weights must not crowd out the structure.
        if (nested || ++counts[field.key] <= 6) slots.emplace_back(message, i);
      }
    }
    return slots;
  }

  size_t Below(size_t count) { return random_() % count; }

  int64_t NewInteger(int64_t old) {
    // None is large yet within the limits, as such a model takes seconds.
    constexpr int64_t kEdges[] = {
        INT32_MAX, INT32_MIN, int64_t{1} << 32, int64_t{1} << 62, INT64_MAX,
        INT64_MIN, 257,       1 << 29};
    switch (Below(4)) {
      case 0:
        return kEdges[Below(std::size(kEdges))];
      case 1:
        return old ^ (1 << Below(3));
      default:
        return static_cast<int64_t>(Below(12)) - 3;
    }
  }

  float NewFloat() {
    using Limits = std::numeric_limits<float>;
    constexpr float kEdges[] = {0,
                                1,
                                0.5F,
                                1e-40F,
                                Limits::max(),
                                Limits::infinity(),
                                Limits::quiet_NaN()};
    return kEdges[Below(std::size(kEdges))] * (Below(2) == 0 ? 1.0F : -1.0F);
  }

  // Remembers `old`, and returns a value that its field has had in some model.
  Field Recall(const Field& old) {
    constexpr size_t kRemembered = 256;
    std::vector<std::pair<std::string, Field>>& seen = seen_[old.key];
    const std::string bytes = old.kind > kIntegers ? Encode(old) : old.bytes;
    if (std::none_of(seen.begin(), seen.end(),
                     [&](const auto& each) { return each.first == bytes; })) {
      (seen.size() < kRemembered ? seen.emplace_back()
                                 : seen[Below(kRemembered)]) = {bytes, old};
    }
    return seen[Below(seen.size())].second;
  }

  Field AnyField(Kind message) {
    constexpr Wire kWires[] = {Wire::varint, Wire::fixed32,
                               Wire::length_delimited};
    Field field = NewField({message, 1 + Below(kLastNumber)},
                           kWires[Below(std::size(kWires))]);
    Change(field);
    return field;
  }

  void Change(Field& field) {
    std::string& bytes = field.bytes;
    const size_t size = bytes.size();
    if (field.wire == Wire::fixed32) {
      const float value = NewFloat();
      std::memcpy(&field.bits, &value, sizeof(value));
    } else if (field.wire != Wire::length_delimited) {
      field.bits = NewInteger(field.bits);
    } else if (field.kind > kIntegers ||
               (field.kind == kText && Below(4) != 0)) {
      field = Recall(field);
    } else if (field.kind == kRaw && size >= sizeof(int64_t) && Below(2) == 0) {
      // Shapes, axes and indices are packed in bytes.
      const int64_t value = NewInteger(0);
      std::memcpy(&bytes[Below(size / sizeof(value)) * sizeof(value)], &value,
                  sizeof(value));
    } else {
      bytes.resize(size + 8);
      bytes.resize(LLVMFuzzerMutate(reinterpret_cast<uint8_t*>(bytes.data()),
                                    size, bytes.size()));
    }
  }

  std::minstd_rand random_;
  std::map<Key, std::vector<std::pair<std::string, Field>>> seen_;
};

size_t Mutate(uint8_t* data, size_t size, size_t max_size, unsigned int seed) {
  static auto* const kMutator = new FieldMutator;
  if (seed % 8 == 0) return LLVMFuzzerMutate(data, size, max_size);
  const std::string input = TextOf({data, size});
  const size_t end = std::min(input.find(std::string(kPartSeparator)), size);
  Field model;
  model.kind = kModel;
  try {
    Decode({input.data(), end}, model, 0);
  } catch (const protozero::exception&) {
    return LLVMFuzzerMutate(data, size, max_size);
  }
  if (seed % 8 == 1) {
    // The flags are short, so the mutations above seldom reach them.
    const size_t flags = size - SplitParts(data, size, 1).back().size();
    if (flags < max_size) {
      return flags +
             LLVMFuzzerMutate(data + flags, size - flags, max_size - flags);
    }
  }
  kMutator->Mutate(model, seed);
  const std::string mutant = Encode(model) + input.substr(end);
  if (mutant.size() > max_size) return size;
  std::copy(mutant.begin(), mutant.end(), data);
  return mutant.size();
}

}  // namespace
}  // namespace sparse_matmul::internal

int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  namespace internal = sparse_matmul::internal;
  internal::Fuzz(internal::SplitParts(data, size, 3));
  return 0;
}

size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t max_size,
                               unsigned int seed) {
  return sparse_matmul::internal::Mutate(data, size, max_size, seed);
}
