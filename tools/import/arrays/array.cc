#include "tools/import/arrays/array.h"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "layers/limits.h"
#include "numerics/platform/errors.h"

namespace sparse_matmul::internal {

std::vector<int64_t> IndexOf(const Array& array, size_t offset) {
  std::vector<int64_t> index(array.shape.size());
  auto rest = static_cast<int64_t>(offset);
  for (size_t axis = index.size(); axis-- > 0;) {
    index[axis] = rest % array.shape[axis];
    rest /= array.shape[axis];
  }
  return index;
}

absl::Status CheckFinite(const Array& array) {
  for (size_t i = 0; i < array.values.size(); ++i) {
    if (!std::isfinite(array.values[i])) {
      return Invalid("the value at ", Bracketed(IndexOf(array, i)), " is ",
                     NonFiniteName(array.values[i]));
    }
  }
  return absl::OkStatus();
}

absl::Status CheckMatrixShape(absl::Span<const int64_t> shape) {
  if (shape.size() != 2) {
    return Invalid("weights must be 2-D, but the shape is ", Bracketed(shape));
  }
  const auto [least, most] = std::minmax(shape[0], shape[1]);
  if (least < 1 || most > kMaxDimension || least * most > kMaxDenseWeights) {
    return Invalid("the shape is ", Bracketed(shape),
                   ", but each side must be from 1 to ", kMaxDimension,
                   ", with at most ", kMaxDenseWeights, " weights in all");
  }
  return absl::OkStatus();
}

}  // namespace sparse_matmul::internal
