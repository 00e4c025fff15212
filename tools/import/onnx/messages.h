// Parses the parts of onnx.proto that the reader uses. Members have the names
// of its fields, and views point into the file's bytes.

#ifndef TOOLS_IMPORT_ONNX_MESSAGES_H_
#define TOOLS_IMPORT_ONNX_MESSAGES_H_

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "absl/types/span.h"

namespace sparse_matmul::internal::importer::onnx_reader {

struct EntryProto {
  absl::string_view key;
  absl::string_view value;
};

struct TensorProto {
  enum DataType {
    kFloat = 1,
    kUint8 = 2,
    kInt8 = 3,
    kUint16 = 4,
    kInt16 = 5,
    kInt32 = 6,
    kInt64 = 7,
    kBool = 9,
    kFloat16 = 10,
    kDouble = 11,
    kUint32 = 12,
    kUint64 = 13,
    kBfloat16 = 16,
  };
  enum DataLocation { kDefault = 0, kExternal = 1 };

  std::string name;
  std::vector<int64_t> dims;
  int32_t data_type = 0;
  int32_t data_location = kDefault;
  absl::string_view raw_data;
  std::vector<float> float_data;
  std::vector<double> double_data;
  std::vector<int32_t> int32_data;
  std::vector<int64_t> int64_data;
  std::vector<uint64_t> uint64_data;
  std::vector<EntryProto> external_data;
};

struct SparseTensorProto {
  TensorProto values;
  TensorProto indices;
  std::vector<int64_t> dims;
};

struct DimensionProto {
  int64_t dim_value = 0;
  absl::string_view dim_param;
};

struct ShapeProto {
  std::vector<DimensionProto> dim;
};

struct TensorTypeProto {
  int32_t elem_type = 0;
  std::optional<ShapeProto> shape;
};

struct TypeProto {
  TensorTypeProto tensor_type;  // Empty if it is of another kind.
};

struct ValueInfoProto {
  std::string name;
  TypeProto type;
};

struct GraphProto;

struct AttributeProto {
  enum Type { kFloat = 1, kInt = 2, kLastType = 14 };

  absl::string_view name;
  absl::string_view ref_attr_name;
  int32_t type = 0;
  std::optional<float> f;
  std::optional<int64_t> i;
  std::optional<absl::string_view> s;
  // These three hold one or none, and so take little room when absent.
  std::vector<TensorProto> t;
  std::vector<SparseTensorProto> sparse_tensor;
  std::vector<GraphProto> g;
  std::vector<float> floats;
  std::vector<int64_t> ints;
  std::vector<absl::string_view> strings;
  size_t space = 0;  // The bytes that it takes, in memory and in the file.
};

struct NodeProto {
  std::string name;
  absl::string_view op_type;
  absl::string_view domain;
  absl::string_view overload;
  std::vector<std::string> input;
  std::vector<std::string> output;
  std::vector<AttributeProto> attribute;
};

struct GraphProto {
  std::vector<NodeProto> node;
  std::vector<TensorProto> initializer;
  std::vector<SparseTensorProto> sparse_initializer;
  std::vector<ValueInfoProto> input;
  std::vector<ValueInfoProto> output;
};

struct OpsetProto {
  absl::string_view domain;
  int64_t version = 0;
};

struct FunctionProto {
  absl::string_view name;
  absl::string_view domain;
  absl::string_view overload;
  std::vector<absl::string_view> input;
  std::vector<absl::string_view> output;
  std::vector<absl::string_view> attribute;
  std::vector<AttributeProto> attribute_proto;  // Those with defaults.
  std::vector<NodeProto> node;
  std::vector<OpsetProto> opset_import;
  size_t space = 0;  // As an attribute's.
};

struct ModelProto {
  std::optional<GraphProto> graph;
  std::vector<OpsetProto> opset_import;
  std::vector<FunctionProto> functions;
  size_t space = 0;  // As an attribute's.
};

// The result has a graph, and must not outlive `bytes`. Its depth is bounded,
// and its memory is in proportion to their number.
absl::StatusOr<ModelProto> ParseModelProto(absl::Span<const uint8_t> bytes);

}  // namespace sparse_matmul::internal::importer::onnx_reader

#endif  // TOOLS_IMPORT_ONNX_MESSAGES_H_
