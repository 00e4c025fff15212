#include "tools/import/arrays/json_arrays.h"

#include <cstddef>
#include <string>
#include <utility>

#include "layers/limits.h"
#include "nlohmann/json.hpp"
#include "numerics/platform/errors.h"
#include "numerics/platform/status_macros.h"
#include "tools/import/parse_json.h"

namespace sparse_matmul::internal {
namespace {

using Json = nlohmann::json;

// NOLINTBEGIN(misc-no-recursion): the depth of the file is bounded.

// Whether `json` is lists of the array's shape, from `axis` on.
bool Append(const Json& json, size_t axis, Array& array) {
  if (axis == array.shape.size()) {
    if (json.is_number())
      array.values.push_back(static_cast<float>(json.get<double>()));
    return json.is_number();
  }
  if (!json.is_array() ||
      static_cast<int64_t>(json.size()) != array.shape[axis])
    return false;
  for (const Json& item : json) {
    if (!Append(item, axis + 1, array)) return false;
  }
  return true;
}

absl::Status Collect(const Json& json, const std::string& name,
                     NamedArrays& arrays) {
  if (name.size() > kMaxTensorName || arrays.size() > kMaxNamedArrays)
    return Invalid("it has too many tensors, or too long a name");
  if (json.is_object()) {
    for (const auto& member : json.items()) {
      SM_RETURN_IF_ERROR(Collect(
          member.value(),
          absl::StrCat(name, name.empty() ? "" : ".", member.key()), arrays));
    }
    return absl::OkStatus();
  }
  StoredArray stored{"JSON", StoredType::kFloat64, {}};
  const Json* first = &json;
  for (; first->is_array() && !first->empty(); first = &first->front())
    stored.array.shape.push_back(static_cast<int64_t>(first->size()));
  if (stored.array.shape.empty() || !first->is_number())
    return absl::OkStatus();
  if (!Append(json, 0, stored.array))
    stored = {"JSON",
              StoredType::kOther,
              {stored.array.shape, {}},
              Invalid("it is not lists of equally many numbers")};
  if (arrays.emplace(name, std::move(stored)).second) return absl::OkStatus();
  return Invalid(Describe("tensor", name), " appears twice");
}
// NOLINTEND(misc-no-recursion)

}  // namespace

absl::StatusOr<NamedArrays> ParseJsonArrays(absl::Span<const uint8_t> file) {
  SM_ASSIGN_OR_RETURN(const Json root, ParseJson(file, kMaxAmpValues));
  NamedArrays arrays;
  SM_RETURN_IF_ERROR(Collect(root, "", arrays));
  return arrays;
}

}  // namespace sparse_matmul::internal
