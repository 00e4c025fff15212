// The dense product. A small one takes less time than a few lines of Python, so
// its arguments are read here.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <vector>

#include "absl/status/status.h"
#include "nanobind/nanobind.h"
#include "sparse_matmul/matmul.h"
#include "sparse_matmul/numerics/tensor.h"
#include "tools/python/bindings.h"
#include "tools/python/gil.h"
#include "tools/python/numpy_api.h"
#include "tools/python/numpy_array.h"
#include "tools/python/numpy_tensor.h"

namespace nb = nanobind;

namespace sparse_matmul::internal {
namespace {

nb::handle numpy_empty;

// The dtype of an array that MatMul can read in place, or else null.
PyArray_Descr* OperandType(nb::handle object) {
  if (!IsNativeArray(object)) return nullptr;
  auto* array = reinterpret_cast<PyArrayObject*>(object.ptr());
  const int type = PyArray_TYPE(array);
  const bool fits =
      PyArray_NDIM(array) <= kMaxTensorRank &&
      (type == NPY_HALF || type == NPY_FLOAT || type == NPY_DOUBLE);
  return fits ? PyArray_DESCR(array) : nullptr;
}

// Takes what operator.index does, and saturates.
int ToInt(nb::handle object) {
  const Py_ssize_t value = PyNumber_AsSsize_t(object.ptr(), nullptr);
  if (value == -1 && PyErr_Occurred() != nullptr) throw nb::python_error();
  using Limits = std::numeric_limits<int>;
  return std::clamp<Py_ssize_t>(value, Limits::min(), Limits::max());
}

nb::object NewArray(const std::vector<int64_t>& shape, PyArray_Descr* type) {
  const nb::object sizes = nb::steal(PyTuple_New(shape.size()));
  if (!sizes.is_valid()) throw nb::python_error();
  for (size_t i = 0; i < shape.size(); ++i)
    PyTuple_SetItem(sizes.ptr(), i, nb::int_(shape[i]).release().ptr());
  return numpy_empty(sizes, nb::handle(reinterpret_cast<PyObject*>(type)));
}

nb::object TryMatMul(nb::handle x, nb::handle y, nb::handle transpose_x,
                     nb::handle transpose_y, nb::handle perm,
                     nb::handle threads, nb::handle reproducible) {
  PyArray_Descr* type = OperandType(x);
  const PyArray_Descr* y_type = OperandType(y);
  if (type == nullptr || y_type == nullptr ||
      type->type_num != y_type->type_num) {
    return nb::none();
  }
  MatMulOptions options;
  options.transpose_x = static_cast<bool>(nb::bool_(transpose_x));
  options.transpose_y = static_cast<bool>(nb::bool_(transpose_y));
  options.reproducible = static_cast<bool>(nb::bool_(reproducible));
  if (!perm.is_none()) {
    for (const nb::handle axis : nb::tuple(perm))
      options.perm.push_back(ToInt(axis));
  }
  if (!threads.is_none()) {
    options.threads = ToInt(threads);
    if (options.threads < 1)
      throw nb::value_error("threads must be at least 1, or None");
  }

  const TensorView x_view = ViewOfArray(x);
  const TensorView y_view = ViewOfArray(y);
  const std::vector<int64_t> shape =
      ValueOrRaise(MatMulShape(x_view.shape(), y_view.shape(), options));
  if (!perm.is_none() && options.perm.empty() && !shape.empty())
    throw nb::value_error("perm is empty, but the product has axes");
  nb::object out = NewArray(shape, type);
  const MutableTensorView out_view = MutableViewOfArray(out);
  RaiseIfError(CallWithoutGil(
      [&] { return MatMulInto(x_view, y_view, out_view, options); }));
  return out;
}

}  // namespace

void BindMatMul(nb::module_& module) {
  nb::object empty = nb::module_::import_("numpy").attr("empty");
  numpy_empty = empty.release();
  const auto any = nb::arg().none();
  module.def("try_matmul", TryMatMul, any, any, any, any, any, any, any);
}

}  // namespace sparse_matmul::internal
