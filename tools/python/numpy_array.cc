#include "tools/python/numpy_array.h"

#include <cstddef>
#include <optional>

// Only inline accessors are used, of fields that NumPy 1 and 2 lay out alike.
#define NPY_NO_DEPRECATED_API NPY_1_7_API_VERSION
#include "numpy/ndarraytypes.h"

namespace nb = nanobind;

namespace sparse_matmul::internal {
namespace {

nb::handle ndarray_type;

}  // namespace

void ImportNumpy() {
  nb::object type = nb::module_::import_("numpy").attr("ndarray");
  ndarray_type = type.release();
}

std::optional<PlainArray> AsPlainArray(nb::handle object) {
  if (!object.type().is(ndarray_type)) return std::nullopt;
  auto* array = reinterpret_cast<PyArrayObject*>(object.ptr());
  if (PyArray_TYPE(array) != NPY_FLOAT || !PyArray_ISCARRAY_RO(array))
    return std::nullopt;
  const auto shape = absl::MakeSpan(PyArray_DIMS(array), PyArray_NDIM(array));
  size_t count = 1;
  for (const npy_intp size : shape) count *= size;
  return PlainArray{shape,
                    {static_cast<float*>(PyArray_DATA(array)), count},
                    PyArray_ISWRITEABLE(array) != 0};
}

PlainArray RequirePlainArray(nb::handle object) {
  const std::optional<PlainArray> array = AsPlainArray(object);
  if (!array.has_value()) throw nb::type_error("not a plain float32 array");
  return *array;
}

absl::Span<float> RequireWritable(nb::handle object) {
  const PlainArray array = RequirePlainArray(object);
  if (!array.writable) throw nb::type_error("not a writable array");
  return array.values;
}

}  // namespace sparse_matmul::internal
