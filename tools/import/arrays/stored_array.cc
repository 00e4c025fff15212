#include "tools/import/arrays/stored_array.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <type_traits>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "layers/files/little_endian.h"
#include "layers/limits.h"
#include "numerics/platform/errors.h"
#include "numerics/platform/status_macros.h"
#include "sparse_matmul/numerics/float16_types.h"

namespace sparse_matmul::internal {

absl::StatusOr<size_t> CountElements(absl::Span<const int64_t> shape,
                                     size_t element_bytes, size_t data_bytes) {
  auto bytes = static_cast<int64_t>(element_bytes);
  // As in NumPy, an empty axis does not excuse the others.
  for (const int64_t size : shape) {
    if (size > kMaxArrayBytes / bytes) {
      return absl::OutOfRangeError(absl::StrCat("the shape ", Bracketed(shape),
                                                " is too large: the limit is ",
                                                kMaxArrayBytes, " bytes"));
    }
    bytes *= std::max<int64_t>(size, 1);
  }
  const size_t needed = absl::c_linear_search(shape, 0) ? 0 : bytes;
  if (data_bytes != needed) {
    return absl::DataLossError(
        absl::StrCat(data_bytes < needed ? "truncated" : "corrupt",
                     ": the shape ", Bracketed(shape), " needs ", needed,
                     " bytes of data, but there are ", data_bytes));
  }
  return needed / element_bytes;
}

size_t FortranToC(absl::Span<const int64_t> shape, size_t stored) {
  size_t offset = 0;
  for (const size_t size : shape) {
    offset = offset * size + stored % size;
    stored /= size;
  }
  return offset;
}

namespace {

template <typename Stored>
absl::StatusOr<StoredArray> Decode(const StoredLayout& layout,
                                   absl::Span<const uint8_t> data) {
  SM_ASSIGN_OR_RETURN(const size_t count,
                      CountElements(layout.shape, sizeof(Stored), data.size()));
  StoredArray stored{
      layout.dtype, layout.type, {layout.shape, std::vector<float>(count)}};
  Array& array = stored.array;
  for (size_t i = 0; i < count; ++i) {
    std::array<uint8_t, sizeof(Stored)> bytes;
    std::copy_n(&data[i * bytes.size()], bytes.size(), bytes.begin());
    if (layout.big_endian) absl::c_reverse(bytes);
    const auto value = LoadLittleEndian<Stored>(bytes.data());
    const size_t offset =
        layout.fortran_order ? FortranToC(layout.shape, i) : i;
    array.values[offset] = static_cast<float>(value);
    if constexpr (std::is_same_v<Stored, double>) {
      if (std::isfinite(value) && std::isinf(array.values[offset])) {
        stored.unusable =
            Invalid("the value at ", Bracketed(IndexOf(array, offset)), ", ",
                    value, ", is too large for float32");
        break;
      }
    }
  }
  return stored;
}

}  // namespace

absl::StatusOr<StoredArray> DecodeArray(const StoredLayout& layout,
                                        absl::Span<const uint8_t> data) {
  switch (layout.type) {
    case StoredType::kFloat16:
      return Decode<csrblocksparse::fp16>(layout, data);
    case StoredType::kBfloat16:
      return Decode<csrblocksparse::bfloat16>(layout, data);
    case StoredType::kFloat32:
      return Decode<float>(layout, data);
    case StoredType::kFloat64:
      return Decode<double>(layout, data);
    case StoredType::kByte:
      return Decode<uint8_t>(layout, data);
    case StoredType::kOther:
      break;
  }
  return StoredArray{layout.dtype, layout.type, {layout.shape, {}}};
}

}  // namespace sparse_matmul::internal
