#include "tools/python/numpy_tensor.h"

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/string_view.h"
#include "absl/types/span.h"
#include "nanobind/nanobind.h"
#include "nanobind/ndarray.h"
#include "sparse_matmul/numerics/tensor.h"
#include "tools/python/numpy_api.h"
#include "tools/python/numpy_array.h"

namespace nb = nanobind;

namespace sparse_matmul::internal {
namespace {

nb::str TypeName(PyArrayObject* array) {
  return nb::type_name(
      reinterpret_cast<PyObject*>(PyArray_DESCR(array)->typeobj));
}

std::optional<DType> TypeOf(PyArrayObject* array) {
  switch (PyArray_TYPE(array)) {
    case NPY_BOOL:
      return DType::kBool;
    case NPY_BYTE:
      return DTypeOf<npy_byte>();
    case NPY_UBYTE:
      return DTypeOf<npy_ubyte>();
    case NPY_SHORT:
      return DTypeOf<npy_short>();
    case NPY_USHORT:
      return DTypeOf<npy_ushort>();
    case NPY_INT:
      return DTypeOf<npy_int>();
    case NPY_UINT:
      return DTypeOf<npy_uint>();
    case NPY_LONG:
      return DTypeOf<npy_long>();
    case NPY_ULONG:
      return DTypeOf<npy_ulong>();
    case NPY_LONGLONG:
      return DTypeOf<npy_longlong>();
    case NPY_ULONGLONG:
      return DTypeOf<npy_ulonglong>();
    case NPY_HALF:
      return DType::kFloat16;
    case NPY_FLOAT:
      return DType::kFloat32;
    case NPY_DOUBLE:
      return DType::kFloat64;
    default:
      // A type from another package gets its number when it is registered.
      if (absl::EndsWith(TypeName(array).c_str(), "bfloat16")) {
        return DType::kBfloat16;
      }
      return std::nullopt;
  }
}

PyArrayObject* RequireArray(nb::handle object) {
  auto* array = reinterpret_cast<PyArrayObject*>(object.ptr());
  if (!IsNativeArray(object) || PyArray_NDIM(array) > kMaxTensorRank) {
    throw nb::type_error("not a native and aligned array of few enough axes");
  }
  return array;
}

}  // namespace

std::optional<DType> DTypeNamed(absl::string_view name) {
  for (int i = 0; i <= static_cast<int>(DType::kFloat64); ++i) {
    if (name == DTypeName(static_cast<DType>(i))) return static_cast<DType>(i);
  }
  return std::nullopt;
}

TensorView ViewOfArray(nb::handle array) {
  PyArrayObject* native = RequireArray(array);
  const std::optional<DType> type = TypeOf(native);
  if (!type.has_value()) {
    throw nb::type_error(absl::StrCat("arrays of ", TypeName(native).c_str(),
                                      " are not supported")
                             .c_str());
  }
  const int rank = PyArray_NDIM(native);
  const auto size = static_cast<int64_t>(DTypeSize(*type));
  std::array<int64_t, kMaxTensorRank> shape = {};
  std::array<int64_t, kMaxTensorRank> strides = {};
  for (int axis = 0; axis < rank; ++axis) {
    shape[axis] = PyArray_DIM(native, axis);
    strides[axis] = PyArray_STRIDE(native, axis) / size;
  }
  return {*type, PyArray_DATA(native), absl::MakeSpan(shape.data(), rank),
          absl::MakeSpan(strides.data(), rank)};
}

MutableTensorView MutableViewOfArray(nb::handle array) {
  PyArrayObject* native = RequireArray(array);
  if (!PyArray_ISWRITEABLE(native)) {
    throw nb::type_error("not a writable array");
  }
  const TensorView view = ViewOfArray(array);
  return {view.type(), PyArray_DATA(native), view.shape(), view.strides()};
}

nb::object ToNumpy(OwnedTensor tensor) {
  const MutableTensorView view = tensor.mutable_view();
  auto owned = std::make_unique<OwnedTensor>(std::move(tensor));
  const nb::capsule owner(owned.get(), [](void* pointer) noexcept {
    delete static_cast<OwnedTensor*>(pointer);
  });
  [[maybe_unused]] const OwnedTensor* now_the_capsules = owned.release();
  const size_t bytes = view.size() * DTypeSize(view.type());
  nb::list shape;
  for (const int64_t size : view.shape()) shape.append(size);
  return nb::module_::import_("sparse_matmul._dtypes")
      .attr("from_bytes")(
          nb::ndarray<nb::numpy, uint8_t>(view.mutable_data(), {bytes}, owner),
          DTypeName(view.type()), shape);
}

}  // namespace sparse_matmul::internal
