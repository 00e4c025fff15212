#include "tools/import/onnx/tensor_reader.h"

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <string>
#include <system_error>
#include <type_traits>
#include <utility>
#include <vector>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "layers/files/little_endian.h"
#include "layers/files/read_file.h"
#include "layers/limits.h"
#include "numerics/platform/errors.h"
#include "numerics/platform/status_macros.h"
#include "sparse_matmul/numerics/float16_types.h"
#include "tools/import/onnx/onnx_file.h"

namespace sparse_matmul::internal::importer::onnx_reader {
namespace {

namespace fs = std::filesystem;

template <typename Stored, typename Meant = Stored>
Element Load(const uint8_t* bytes) {
  const auto number = static_cast<Meant>(LoadLittleEndian<Stored>(bytes));
  if constexpr (std::is_integral_v<Meant>) {
    return Element::Integer(number);
  } else if constexpr (std::is_floating_point_v<Meant>) {
    return Element::Number(number);
  } else {
    return Element::Number(static_cast<float>(number));
  }
}

struct DataType {
  TensorProto::DataType code;
  NumberKind kind;
  size_t size;
  Element (*load)(const uint8_t*);
  bool is_signed = false;
};

constexpr DataType kDataTypes[] = {
    {TensorProto::kFloat, NumberKind::kFloat, 4, Load<float>},
    {TensorProto::kDouble, NumberKind::kFloat, 8, Load<double>},
    {TensorProto::kFloat16, NumberKind::kFloat, 2,
     Load<uint16_t, csrblocksparse::fp16>},
    {TensorProto::kBfloat16, NumberKind::kFloat, 2,
     Load<uint16_t, csrblocksparse::bfloat16>},
    {TensorProto::kInt8, NumberKind::kInteger, 1, Load<int8_t>, true},
    {TensorProto::kInt16, NumberKind::kInteger, 2, Load<int16_t>, true},
    {TensorProto::kInt32, NumberKind::kInteger, 4, Load<int32_t>, true},
    {TensorProto::kInt64, NumberKind::kInteger, 8, Load<int64_t>, true},
    {TensorProto::kUint8, NumberKind::kInteger, 1, Load<uint8_t>},
    {TensorProto::kUint16, NumberKind::kInteger, 2, Load<uint16_t>},
    {TensorProto::kUint32, NumberKind::kInteger, 4, Load<uint32_t>},
    {TensorProto::kUint64, NumberKind::kInteger, 8, Load<uint64_t>},
    {TensorProto::kBool, NumberKind::kBoolean, 1, Load<uint8_t, bool>},
};

const DataType* FindDataType(int64_t code) {
  for (const DataType& type : kDataTypes) {
    if (type.code == code) return &type;
  }
  return nullptr;
}

// A type that is narrower than its list's entries is in their low bytes.
template <typename List>
absl::Status AppendList(const List& list, const DataType& type,
                        Elements& elements) {
  for (const auto& entry : list) {
    if (sizeof(entry) < type.size)
      return Invalid("its data is of another type");
    elements.push_back(type.load(reinterpret_cast<const uint8_t*>(&entry)));
  }
  return absl::OkStatus();
}

absl::StatusOr<Elements> FromLists(const TensorProto& proto,
                                   const DataType& type) {
  Elements elements;
  SM_RETURN_IF_ERROR(AppendList(proto.float_data, type, elements));
  SM_RETURN_IF_ERROR(AppendList(proto.double_data, type, elements));
  SM_RETURN_IF_ERROR(AppendList(proto.int32_data, type, elements));
  SM_RETURN_IF_ERROR(AppendList(proto.int64_data, type, elements));
  SM_RETURN_IF_ERROR(AppendList(proto.uint64_data, type, elements));
  return elements;
}

absl::StatusOr<Elements> FromBytes(absl::Span<const uint8_t> bytes,
                                   const DataType& type, size_t count) {
  if (bytes.size() != count * type.size) {
    return Invalid("it has ", bytes.size(), " bytes instead of ",
                   count * type.size);
  }
  Elements elements(count);
  for (size_t i = 0; i < count; ++i) {
    elements[i] = type.load(&bytes[i * type.size]);
  }
  return elements;
}

bool LeadsOut(const fs::path& relative) {
  return relative.empty() || relative.has_root_path() ||
         *relative.begin() == "..";
}

// A link may lead into the model's folder or, if the model is itself a link as
// in a download cache, into the folder of its target.
absl::StatusOr<std::string> SideFilePath(const std::string& model_path,
                                         const std::string& location) {
  const std::string what = Describe("side file", location);
  if (model_path.empty()) {
    return Invalid(
        "it needs the ", what,
        ", so the model must be loaded from a file, not from memory");
  }
  const fs::path folder = fs::path(model_path).parent_path();
  const fs::path path = folder / location;
  if (!LeadsOut(fs::path(location).lexically_normal())) {
    std::error_code error;
    if (!fs::is_regular_file(path, error)) {
      return absl::NotFoundError(
          absl::StrCat("its ", what, " is not in the model's folder"));
    }
    const fs::path target = fs::canonical(path, error);
    for (const fs::path& home :
         {fs::canonical(folder / ".", error),
          fs::canonical(model_path, error).parent_path()}) {
      if (!LeadsOut(target.lexically_relative(home))) return path.string();
    }
  }
  return Invalid("the path of its ", what, " leaves the model's folder");
}

}  // namespace

NumberKind KindOfType(int64_t data_type) {
  const DataType* type = FindDataType(data_type);
  return type == nullptr ? NumberKind::kOther : type->kind;
}

IntegerType IntegerTypeOf(int64_t data_type) {
  const DataType* type = FindDataType(data_type);
  if (type == nullptr || type->kind != NumberKind::kInteger) return {};
  return {static_cast<int>(8 * type->size), type->is_signed};
}

absl::StatusOr<Tensor> TensorReader::Read(const TensorProto& proto) {
  const DataType* type = FindDataType(proto.data_type);
  if (type == nullptr) {
    return Invalid("ONNX data type ", proto.data_type, " is not supported");
  }
  const Shape shape(proto.dims.begin(), proto.dims.end());
  SM_RETURN_IF_ERROR(Admit(shape));
  if (shapes_only_) return Tensor();
  const size_t count = Count(shape);
  Elements elements;
  if (proto.data_location == TensorProto::kExternal) {
    SM_ASSIGN_OR_RETURN(const auto bytes,
                        ExternalBytes(proto, count * type->size));
    SM_ASSIGN_OR_RETURN(elements, FromBytes(bytes, *type, count));
  } else if (const absl::string_view raw = proto.raw_data; !raw.empty()) {
    const auto* bytes = reinterpret_cast<const uint8_t*>(raw.data());
    SM_ASSIGN_OR_RETURN(elements, FromBytes({bytes, raw.size()}, *type, count));
  } else {
    SM_ASSIGN_OR_RETURN(elements, FromLists(proto, *type));
  }
  if (elements.size() != count) {
    return Invalid("it has ", elements.size(), " values instead of ", count);
  }
  Tensor tensor(shape, std::move(elements));
  tensor.integral = type->kind != NumberKind::kFloat;
  tensor.integer_type = IntegerTypeOf(type->code);
  return tensor;
}

absl::StatusOr<Tensor> TensorReader::Read(const SparseTensorProto& proto) {
  const Shape shape(proto.dims.begin(), proto.dims.end());
  SM_RETURN_IF_ERROR(Admit(shape));
  if (shapes_only_) return Tensor();
  SM_ASSIGN_OR_RETURN(const Tensor values, Read(proto.values));
  SM_ASSIGN_OR_RETURN(const Tensor indices, Read(proto.indices));
  // A value has one index an axis, or one into the flattened tensor.
  const Shape bounds = indices.rank() == 2 ? shape : Shape{Count(shape)};
  if (indices.elements().size() != values.size() * bounds.size()) {
    return Invalid("it has ", values.size(), " values but ", indices.size(),
                   " indices");
  }
  Elements elements(Count(shape));
  auto next = indices.elements().begin();
  for (const Element value : values.elements()) {
    int64_t offset = 0;
    for (const int64_t bound : bounds) {
      const int64_t index = (next++)->integer();
      if (index < 0 || index >= bound) {
        return Invalid("index ", index, " is out of range");
      }
      offset = offset * bound + index;
    }
    elements[offset] = value;
  }
  Tensor tensor(shape, std::move(elements));
  tensor.integral = values.integral;
  tensor.integer_type = values.integer_type;
  return tensor;
}

std::vector<std::string> TensorReader::SideFiles() const {
  std::vector<std::string> paths;
  paths.reserve(side_files_.size());
  for (const auto& [path, bytes] : side_files_) paths.push_back(path);
  return paths;
}

absl::Status TensorReader::Admit(const Shape& shape) {
  SM_RETURN_IF_ERROR(CheckShape(shape, kMaxDenseWeights));
  elements_ += Count(shape);
  if (elements_ <= kMaxDenseWeights) return absl::OkStatus();
  return Invalid("the model's tensors hold more than ", kMaxDenseWeights,
                 " values");
}

absl::StatusOr<absl::Span<const uint8_t>> TensorReader::ExternalBytes(
    const TensorProto& proto, uint64_t expected) {
  std::string location;
  uint64_t offset = 0;
  uint64_t length = expected;
  for (const auto& entry : proto.external_data) {
    const absl::string_view key = entry.key;
    if (key == "location") location = std::string(entry.value);
    if ((key == "offset" && !absl::SimpleAtoi(entry.value, &offset)) ||
        (key == "length" && !absl::SimpleAtoi(entry.value, &length))) {
      return Invalid("its ", Describe(key, entry.value), " is not a size");
    }
  }
  SM_ASSIGN_OR_RETURN(const std::string path,
                      SideFilePath(model_path_, location));
  if (side_files_.count(path) == 0) {
    SM_ASSIGN_OR_RETURN(side_files_[path], ReadFile(path, kMaxModelBytes));
  }
  const absl::Span<const uint8_t> bytes = side_files_[path];
  if (offset > bytes.size() || length > bytes.size() - offset) {
    return Invalid("its ", Describe("side file", location),
                   " is truncated: it has ", bytes.size(), " bytes, but ",
                   length, " are needed from offset ", offset);
  }
  return bytes.subspan(offset, length);
}

}  // namespace sparse_matmul::internal::importer::onnx_reader
