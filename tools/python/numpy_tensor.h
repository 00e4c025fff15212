// Passes arrays of any type and shape between NumPy and C++, without copying.
// sparse_matmul/_dtypes.py is the other half.

#ifndef TOOLS_PYTHON_NUMPY_TENSOR_H_
#define TOOLS_PYTHON_NUMPY_TENSOR_H_

#include <optional>

#include "absl/strings/string_view.h"
#include "nanobind/nanobind.h"
#include "sparse_matmul/numerics/tensor.h"

namespace sparse_matmul::internal {

// The type that has this name in NumPy, if there is one.
std::optional<DType> DTypeNamed(absl::string_view name);

// Views a result of `_dtypes.to_tensor`, which must outlive the view. Raises
// TypeError for anything else, and for a type that DType lacks.
TensorView ViewOfArray(nanobind::handle array);

// The same, for an array that must be writable.
MutableTensorView MutableViewOfArray(nanobind::handle array);

// Hands the elements over to a new numpy.ndarray. For bfloat16, raises
// ImportError unless ml_dtypes is installed.
nanobind::object ToNumpy(OwnedTensor tensor);

}  // namespace sparse_matmul::internal

#endif  // TOOLS_PYTHON_NUMPY_TENSOR_H_
