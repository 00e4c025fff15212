#include "tools/import/arrays/integers.h"

#include <cstddef>
#include <optional>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/string_view.h"
#include "numerics/platform/errors.h"
#include "numerics/platform/status_macros.h"

namespace sparse_matmul::internal {
namespace {

struct IntegerType {
  size_t bytes;
  bool is_signed;
  bool big_endian;
};

// From such as "<i4", which is how NumPy writes them.
std::optional<IntegerType> TypeOf(absl::string_view dtype) {
  const bool big_endian = absl::StartsWith(dtype, ">");
  if (dtype.find_first_of("<>=|") == 0) dtype.remove_prefix(1);
  if (dtype.size() != 2 || (dtype[0] != 'i' && dtype[0] != 'u') ||
      !absl::StrContains("1248", dtype[1]))
    return std::nullopt;
  return IntegerType{static_cast<size_t>(dtype[1] - '0'), dtype[0] == 'i',
                     big_endian};
}

// Calls `visit(offset, value)`, which returns a status, with offsets in C
// order.
template <typename Resize, typename Visitor>
absl::Status ForEachInteger(const StoredArray& stored, Resize resize,
                            Visitor visit) {
  const std::optional<IntegerType> type = TypeOf(stored.dtype);
  if (!type.has_value() || stored.type != StoredType::kOther)
    return Invalid("it has ", Describe("dtype", stored.dtype),
                   ", and not integers");
  const std::vector<int64_t>& shape = stored.array.shape;
  SM_ASSIGN_OR_RETURN(const size_t count,
                      CountElements(shape, type->bytes, stored.bytes.size()));
  resize(count);
  for (size_t i = 0; i < count; ++i) {
    const uint8_t* const bytes = &stored.bytes[i * type->bytes];
    const auto byte = [&](size_t from_top) {
      return bytes[type->big_endian ? from_top : type->bytes - 1 - from_top];
    };
    const bool top_is_set = byte(0) >= 0x80;
    if (top_is_set && !type->is_signed && type->bytes == sizeof(int64_t))
      return Invalid("a value is too large for int64");
    uint64_t bits = top_is_set && type->is_signed ? ~uint64_t{0} : 0;
    for (size_t b = 0; b < type->bytes; ++b) bits = bits << 8 | byte(b);
    SM_RETURN_IF_ERROR(visit(stored.fortran_order ? FortranToC(shape, i) : i,
                             static_cast<int64_t>(bits)));
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<std::vector<int64_t>> IntegersOf(const StoredArray& stored) {
  std::vector<int64_t> integers;
  const auto resize = [&](size_t count) { integers.resize(count); };
  const auto keep = [&](size_t offset, int64_t value) {
    integers[offset] = value;
    return absl::OkStatus();
  };
  SM_RETURN_IF_ERROR(ForEachInteger(stored, resize, keep));
  return integers;
}

absl::StatusOr<Array> NumbersOf(StoredArray stored) {
  SM_RETURN_IF_ERROR(stored.unusable);
  if (stored.type != StoredType::kOther) return std::move(stored.array);
  if (!TypeOf(stored.dtype).has_value()) {
    return Invalid("it has ", Describe("dtype", stored.dtype),
                   ", and not real numbers. Save it as float32");
  }
  Array array{stored.array.shape, {}};
  const auto resize = [&](size_t count) { array.values.resize(count); };
  const auto keep = [&](size_t offset, int64_t value) {
    const float rounded = array.values[offset] = static_cast<float>(value);
    if (rounded < 0x1p63F && static_cast<int64_t>(rounded) == value)
      return absl::OkStatus();
    return Invalid(
        "the value at ", Bracketed(IndexOf(array, offset)), ", ", value,
        ", would change in float32. If that is fine, save it as float32");
  };
  SM_RETURN_IF_ERROR(ForEachInteger(stored, resize, keep));
  return array;
}

}  // namespace sparse_matmul::internal
