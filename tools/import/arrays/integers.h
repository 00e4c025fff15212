// The integers in NumPy's files, which are read only where they cannot be
// quantised weights.

#ifndef TOOLS_IMPORT_ARRAYS_INTEGERS_H_
#define TOOLS_IMPORT_ARRAYS_INTEGERS_H_

#include <cstdint>
#include <vector>

#include "absl/status/statusor.h"
#include "tools/import/arrays/stored_array.h"

namespace sparse_matmul::internal {

// In C order. Any other dtype is an error, as is a value past int64.
absl::StatusOr<std::vector<int64_t>> IntegersOf(const StoredArray& stored);

// Floats, booleans or integers, as they are. An integer that float32 would
// change is an error.
absl::StatusOr<Array> NumbersOf(StoredArray stored);

}  // namespace sparse_matmul::internal

#endif  // TOOLS_IMPORT_ARRAYS_INTEGERS_H_
