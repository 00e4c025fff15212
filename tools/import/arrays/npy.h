// NumPy's .npy files.

#ifndef TOOLS_IMPORT_ARRAYS_NPY_H_
#define TOOLS_IMPORT_ARRAYS_NPY_H_

#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "tools/import/arrays/array.h"
#include "tools/import/arrays/stored_array.h"

namespace sparse_matmul::internal {

// Takes versions 1 to 3, C or Fortran order, either byte order, and float16, 32
// or 64. NaN and infinity pass, but a finite value too large for float32 is an
// error. `file` may hold anything.
absl::StatusOr<Array> ParseNpy(absl::Span<const uint8_t> file);

// The same, but other dtypes and values too large are not errors.
absl::StatusOr<StoredArray> ParseAnyNpy(absl::Span<const uint8_t> file);

// The shape that a file declares. `start` need not reach past its header.
absl::StatusOr<std::vector<int64_t>> ParseNpyShape(
    absl::Span<const uint8_t> start);

// Reads and parses a file. An error starts with `path`.
absl::StatusOr<Array> ReadNpy(const std::string& path);

// A float32 file of version 1.
std::vector<uint8_t> SerializeNpy(const Array& array);

}  // namespace sparse_matmul::internal

#endif  // TOOLS_IMPORT_ARRAYS_NPY_H_
