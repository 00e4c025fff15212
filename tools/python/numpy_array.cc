#include "tools/python/numpy_array.h"

#include <cstddef>
#include <optional>
#include <vector>

#include "tools/python/numpy_api.h"

namespace nb = nanobind;

namespace sparse_matmul::internal {
namespace {

nb::handle ndarray_type;

// Null unless `object` is exactly a numpy.ndarray, with values that C++ can
// read.
PyArrayObject* AsNativeArray(nb::handle object) {
  if (!object.type().is(ndarray_type)) return nullptr;
  auto* array = reinterpret_cast<PyArrayObject*>(object.ptr());
  const bool is_native = PyArray_ISNBO(PyArray_DESCR(array)->byteorder);
  return is_native && PyArray_ISALIGNED(array) ? array : nullptr;
}

template <typename Value>
std::vector<float> CopyValues(PyArrayObject* array) {
  const npy_intp size = PyArray_DIM(array, 0);
  if (PyArray_IS_C_CONTIGUOUS(array)) {
    const auto* first = static_cast<const Value*>(PyArray_DATA(array));
    return {first, first + size};
  }
  std::vector<float> values(size);
  const char* bytes = PyArray_BYTES(array);
  const npy_intp stride = PyArray_STRIDE(array, 0);
  for (npy_intp i = 0; i < size; ++i)
    values[i] = *reinterpret_cast<const Value*>(bytes + i * stride);
  return values;
}

}  // namespace

void ImportNumpy() {
  nb::object type = nb::module_::import_("numpy").attr("ndarray");
  ndarray_type = type.release();
}

bool IsNativeArray(nb::handle object) {
  return AsNativeArray(object) != nullptr;
}

std::optional<PlainArray> AsPlainArray(nb::handle object) {
  PyArrayObject* array = AsNativeArray(object);
  if (array == nullptr || PyArray_TYPE(array) != NPY_FLOAT ||
      !PyArray_IS_C_CONTIGUOUS(array)) {
    return std::nullopt;
  }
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

std::vector<float> CopyVector(nb::handle object, size_t size) {
  PyArrayObject* array = AsNativeArray(object);
  if (array == nullptr || PyArray_NDIM(array) != 1 ||
      static_cast<size_t>(PyArray_DIM(array, 0)) != size) {
    return {};
  }
  if (PyArray_TYPE(array) == NPY_FLOAT) return CopyValues<float>(array);
  if (PyArray_TYPE(array) == NPY_DOUBLE) return CopyValues<double>(array);
  return {};
}

}  // namespace sparse_matmul::internal
