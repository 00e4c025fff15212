#include "tools/import/pytorch/tensors.h"

#include <algorithm>
#include <optional>
#include <set>
#include <utility>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "layers/limits.h"
#include "numerics/platform/errors.h"
#include "numerics/platform/status_macros.h"
#include "tools/import/checkpoint/tensor_index.h"

namespace sparse_matmul::internal::pytorch {
namespace {

using Kind = Value::Kind;

struct StorageType {
  absl::string_view name;
  const char* dtype;
  size_t bytes;
  StoredType type = StoredType::kOther;
};

constexpr StorageType kStorageTypes[] = {
    {"Float", "float32", 4, StoredType::kFloat32},
    {"Double", "float64", 8, StoredType::kFloat64},
    {"Half", "float16", 2, StoredType::kFloat16},
    {"BFloat16", "bfloat16", 2, StoredType::kBfloat16},
    {"Bool", "bool", 1, StoredType::kByte},
    {"Byte", "uint8", 1, StoredType::kByte},
    {"Char", "int8", 1},
    {"Short", "int16", 2},
    {"Int", "int32", 4},
    {"Long", "int64", 8},
    {"ComplexFloat", "complex64", 8},
    {"ComplexDouble", "complex128", 16},
    {"QInt8", "qint8", 1},
    {"QUInt8", "quint8", 1},
    {"QInt32", "qint32", 4},
    {"Untyped", "other", 1}};

// The id is ("storage", type, key, device, count), and once ended in a view.
const StorageType* TypeOf(const Value& external) {
  if (external.kind != Kind::kExternal) return nullptr;
  const std::vector<Value*>& id = external.items[0]->items;
  if (id.size() < 5 || id[0]->text != "storage" ||
      (id.size() > 5 && id[5]->kind != Kind::kNone))
    return nullptr;
  const absl::string_view name = id[1]->text.substr(id[1]->text.rfind('.') + 1);
  for (const StorageType& type : kStorageTypes) {
    if (absl::StripSuffix(name, "Storage") == type.name) return &type;
  }
  return nullptr;
}

std::optional<int64_t> AsSize(const Value& value) {
  if (value.kind != Kind::kNumber ||
      !(value.number >= 0 && value.number <= kMaxArrayBytes))
    return std::nullopt;
  return static_cast<int64_t>(value.number);
}

// Which of a storage's elements a tensor has.
struct Layout {
  int64_t offset = 0;
  std::vector<int64_t> shape;
  std::vector<int64_t> strides;
  int64_t count = 1;
  double last = 0;  // The place of its last element.
};

std::optional<Layout> ReadLayout(const Value& offset, const Value& shape,
                                 const Value& strides) {
  if (shape.items.size() != strides.items.size() ||
      shape.items.size() > kMaxImportRank)
    return std::nullopt;
  Layout layout;
  layout.offset = AsSize(offset).value_or(-1);
  layout.last = offset.number;
  for (size_t i = 0; i < shape.items.size(); ++i) {
    const int64_t size = AsSize(*shape.items[i]).value_or(-1);
    const int64_t stride = AsSize(*strides.items[i]).value_or(-1);
    if (size < 0 || stride < 0 ||
        (size > 0 && layout.count > kMaxArrayBytes / size))
      return std::nullopt;
    layout.shape.push_back(size);
    layout.strides.push_back(stride);
    layout.count *= size;
    layout.last += static_cast<double>(size - 1) * static_cast<double>(stride);
  }
  if (layout.offset < 0) return std::nullopt;
  return layout;
}

std::vector<uint8_t> InCOrder(const Layout& layout, absl::string_view storage,
                              size_t bytes) {
  std::vector<uint8_t> data(layout.count * bytes);
  for (int64_t i = 0; i < layout.count; ++i) {
    int64_t place = layout.offset;
    int64_t rest = i;
    for (size_t axis = layout.shape.size(); axis-- > 0;
         rest /= layout.shape[axis])
      place += rest % layout.shape[axis] * layout.strides[axis];
    std::copy_n(&storage[place * bytes], bytes, &data[i * bytes]);
  }
  return data;
}

// NOLINTBEGIN(misc-no-recursion): the depth is bounded.
class Collector {
 public:
  Collector(Storages storages, bool big_endian)
      : storages_(storages), big_endian_(big_endian) {}

  NamedArrays Release() && { return std::move(arrays_); }

  absl::Status Visit(const Value& value, const std::string& name) {
    constexpr size_t kMostDepth = 64;
    if (value.kind != Kind::kList && value.kind != Kind::kDict &&
        value.kind != Kind::kCall)
      return absl::OkStatus();
    if (name.size() > kMaxTensorName || path_.size() > kMostDepth ||
        arrays_.size() > kMaxNamedArrays)
      return Invalid("its tensors are too many, or nested too deeply");
    if (!path_.insert(&value).second) return absl::OkStatus();
    absl::Status status =
        absl::StartsWith(value.text, "torch.") &&
                (absl::StrContains(value.text, "._rebuild_") ||
                 absl::EndsWith(value.text, ".Parameter"))
            ? AddTensor(value.text, value.items, name)
            : VisitParts(value, name);
    path_.erase(&value);
    return status;
  }

 private:
  absl::Status VisitParts(const Value& value, const std::string& name) {
    const auto& members =
        (value.state != nullptr ? value.state : &value)->members;
    visits_ += static_cast<int64_t>(members.size() + value.items.size());
    if (visits_ > 2 * kMaxDescriptionValues)
      return Invalid("its pickle is too large once it is expanded");
    for (size_t i = 0; i < value.items.size() && value.kind == Kind::kList; ++i)
      SM_RETURN_IF_ERROR(
          Visit(*value.items[i], JoinName(name, absl::StrCat(i))));
    for (const auto& [key, member] : members) {
      const std::string part =
          key->kind == Kind::kNumber
              ? absl::StrCat(key->number)
              : std::string(key->text.substr(0, kMaxTensorName + 1));
      if (part == "_flat_weights" ||
          (name.empty() && absl::StartsWith(part, "optim") &&
           !IsLayer(*member, part)))
        continue;
      const bool is_own =
          part == "_parameters" || part == "_buffers" || part == "_modules";
      SM_RETURN_IF_ERROR(Visit(*member, is_own ? name : JoinName(name, part)));
    }
    return absl::OkStatus();
  }

  // A state dict's own keys hold dots, and a module is an object.
  static bool IsLayer(const Value& value, const std::string& key) {
    return absl::StrContains(key, '.') || value.state != nullptr;
  }

  absl::Status AddTensor(absl::string_view function,
                         const std::vector<Value*>& arguments,
                         const std::string& name) {
    // Either _rebuild_parameter, or the class in its module "parameter".
    if (absl::StrContains(function, "parameter") && !arguments.empty())
      return Visit(*arguments[0], name);
    // A subclass gives the function, its type and then the arguments.
    const bool is_subclass =
        absl::StrContains(function, "_rebuild_from_type") &&
        arguments.size() > 2;
    SM_ASSIGN_OR_RETURN(
        StoredArray array,
        InContext(Describe("tensor", name),
                  is_subclass
                      ? ReadTensor(arguments[0]->text, arguments[2]->items)
                      : ReadTensor(function, arguments)));
    // A module may keep a computed copy of a parameter under the same name.
    arrays_.emplace(name.empty() ? "weight" : name, std::move(array));
    return absl::OkStatus();
  }

  absl::StatusOr<StoredArray> ReadTensor(absl::string_view function,
                                         const std::vector<Value*>& arguments) {
    const StorageType* type =
        arguments.size() >= 4 ? TypeOf(*arguments[0]) : nullptr;
    if (type == nullptr || !absl::StrContains(function, "tensor")) {
      return StoredArray{"other",
                         StoredType::kOther,
                         {{0}, {}},
                         Invalid("it is sparse, or has no data. Save a plain "
                                 "tensor, as to_dense() gives")};
    }
    const std::optional<Layout> layout =
        ReadLayout(*arguments[1], *arguments[2], *arguments[3]);
    if (!layout.has_value())
      return Invalid("its shape is damaged or too large");
    const StoredLayout stored{type->dtype, type->type, layout->shape,
                              big_endian_};
    if (type->type == StoredType::kOther) return DecodeArray(stored, {});
    const absl::string_view key = IdOf(*arguments[0]).key;
    SM_ASSIGN_OR_RETURN(const absl::string_view storage, storages_(key));
    const auto held = static_cast<int64_t>(storage.size() / type->bytes);
    if (layout->count > 0 && layout->last >= static_cast<double>(held))
      return absl::DataLossError(
          "truncated: it reaches past the end of its data");
    // Tensors may share a storage, or repeat its elements.
    constexpr int64_t kCopies = 8;
    if (keys_.insert(key).second) spare_ += kCopies * held;
    spare_ -= layout->count;
    if (spare_ < 0) return Invalid("it is too large for the data in the file");
    return DecodeArray(stored, InCOrder(*layout, storage, type->bytes));
  }

  Storages storages_;
  bool big_endian_;
  NamedArrays arrays_;
  std::set<const Value*> path_;
  std::set<absl::string_view> keys_;
  int64_t visits_ = 0;
  int64_t spare_ = kMaxImportTensor;
};
// NOLINTEND(misc-no-recursion)

}  // namespace

StorageId IdOf(const Value& external) {
  const StorageType* type = TypeOf(external);
  if (type == nullptr) return {};
  return {type->bytes, external.items[0]->items[2]->text};
}

absl::StatusOr<NamedArrays> CollectTensors(const Value& root, Storages storages,
                                           bool big_endian) {
  Collector collector(storages, big_endian);
  SM_RETURN_IF_ERROR(collector.Visit(root, ""));
  return std::move(collector).Release();
}

}  // namespace sparse_matmul::internal::pytorch
