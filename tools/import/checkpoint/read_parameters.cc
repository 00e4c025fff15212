#include "tools/import/checkpoint/read_parameters.h"

#include <cstddef>
#include <string>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "numerics/platform/errors.h"
#include "numerics/platform/status_macros.h"
#include "tools/import/arrays/array.h"

namespace sparse_matmul::internal {

absl::StatusOr<Dense> ReadMatrix(TensorIndex& tensors, const std::string& name,
                                 Framework framework) {
  SM_ASSIGN_OR_RETURN(Array array, tensors.Take(name));
  SM_RETURN_IF_ERROR(
      InContext(Describe("tensor", name), CheckMatrixShape(array.shape)));
  if (framework == Framework::kPyTorch) {
    return Dense{std::move(array.values), std::vector<float>(array.shape[0])};
  }
  const size_t cols = array.shape[0];
  const size_t rows = array.shape[1];
  Dense dense{std::vector<float>(rows * cols), std::vector<float>(rows)};
  for (size_t row = 0; row < rows; ++row) {
    for (size_t col = 0; col < cols; ++col) {
      dense.weights[row * cols + col] = array.values[col * rows + row];
    }
  }
  return dense;
}

absl::StatusOr<std::vector<float>> ReadVector(TensorIndex& tensors,
                                              const std::string& name,
                                              int64_t size, float absent) {
  if (!tensors.Has(name)) return std::vector<float>(size, absent);
  SM_ASSIGN_OR_RETURN(Array array, tensors.Take(name));
  if (array.shape != std::vector<int64_t>{size}) {
    return Invalid(Describe("tensor", name), " has shape ",
                   Bracketed(array.shape), " instead of ", Bracketed({size}));
  }
  return std::move(array.values);
}

absl::StatusOr<Dense> ReadDense(TensorIndex& tensors, const std::string& matrix,
                                const std::string& bias, Framework framework) {
  SM_ASSIGN_OR_RETURN(Dense dense, ReadMatrix(tensors, matrix, framework));
  SM_ASSIGN_OR_RETURN(dense.bias, ReadVector(tensors, bias, dense.rows()));
  return dense;
}

absl::Status CheckAllOrNone(const TensorIndex& tensors,
                            const std::vector<std::string>& names) {
  const auto has = [&](const std::string& name) { return tensors.Has(name); };
  const auto present = absl::c_find_if(names, has);
  const auto absent = absl::c_find_if_not(names, has);
  if (present == names.end() || absent == names.end()) return absl::OkStatus();
  return Invalid("there is no ", Describe("tensor", *absent),
                 ", which PyTorch always saves with ",
                 Describe("tensor", *present), ", so the file is incomplete");
}

absl::Status NeitherFound(const std::string& pytorch,
                          const std::string& keras) {
  return Invalid("found neither ", Describe("PyTorch's", pytorch), " nor ",
                 Describe("Keras's", keras),
                 ". Leave out --layers to list the tensors");
}

}  // namespace sparse_matmul::internal
