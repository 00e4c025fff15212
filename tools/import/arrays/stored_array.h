// Arrays as files hold them, in any element type and layout.

#ifndef TOOLS_IMPORT_ARRAYS_STORED_ARRAY_H_
#define TOOLS_IMPORT_ARRAYS_STORED_ARRAY_H_

#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <variant>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "tools/import/arrays/array.h"

namespace sparse_matmul::internal {

enum class StoredType {
  kFloat16,
  kBfloat16,
  kFloat32,
  kFloat64,
  kByte,   // A bool or a uint8, as a mask may be.
  kOther,  // Never read as weights.
};

struct StoredLayout {
  std::string dtype;  // The file's own name for `type`.
  StoredType type = StoredType::kOther;
  std::vector<int64_t> shape;  // None is negative.
  bool big_endian = false;
  bool fortran_order = false;
};

struct StoredArray {
  std::string dtype;
  StoredType type = StoredType::kOther;
  Array array;  // For kOther, only a shape.
  // Why the values cannot be used. That is an error only if they are needed.
  absl::Status unusable = absl::OkStatus();
  // For kOther in NumPy's files: its data, unchecked, and their order.
  std::vector<uint8_t> bytes = {};
  bool fortran_order = false;

  bool is_float() const {
    return type != StoredType::kByte && type != StoredType::kOther;
  }
};

// The contents of a .npz or a .safetensors file.
using NamedArrays = std::map<std::string, StoredArray>;

// The contents of any file of arrays, for a caller that has them in memory.
using Arrays = std::variant<Array, NamedArrays>;

// The number of elements, once `data_bytes` is known to be just enough.
absl::StatusOr<size_t> CountElements(absl::Span<const int64_t> shape,
                                     size_t element_bytes, size_t data_bytes);

// Where element `stored` of an array in Fortran order goes in C order.
size_t FortranToC(absl::Span<const int64_t> shape, size_t stored);

// `data` must be just long enough, which is checked before allocating. NaN and
// infinity pass, but a finite value too large for float32 makes it `unusable`.
absl::StatusOr<StoredArray> DecodeArray(const StoredLayout& layout,
                                        absl::Span<const uint8_t> data);

}  // namespace sparse_matmul::internal

#endif  // TOOLS_IMPORT_ARRAYS_STORED_ARRAY_H_
