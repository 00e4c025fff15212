// Dense arrays, as importers pass them around.

#ifndef TOOLS_IMPORT_ARRAYS_ARRAY_H_
#define TOOLS_IMPORT_ARRAYS_ARRAY_H_

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/types/span.h"

namespace sparse_matmul::internal {

struct Array {
  std::vector<int64_t> shape;
  std::vector<float> values;  // In C order: the last index runs fastest.
};

// The index of `array.values[offset]`.
std::vector<int64_t> IndexOf(const Array& array, size_t offset);

// Refuses NaN and infinity, giving the index of the first.
absl::Status CheckFinite(const Array& array);

// Requires two axes whose sizes a model's matrix may have.
absl::Status CheckMatrixShape(absl::Span<const int64_t> shape);

}  // namespace sparse_matmul::internal

#endif  // TOOLS_IMPORT_ARRAYS_ARRAY_H_
