// The entry point of sparse_matmul._core.

#include "absl/status/status.h"
#include "nanobind/nanobind.h"
#include "tools/python/bindings.h"
#include "tools/python/numpy_array.h"

namespace nb = nanobind;

namespace sparse_matmul::internal {

void RaiseIfError(const absl::Status& status) {
  if (status.ok()) return;
  const nb::object error = nb::module_::import_("sparse_matmul._errors")
                               .attr("from_status")(ToBytes(status.message()),
                                                    absl::IsNotFound(status));
  PyErr_SetObject(error.type().ptr(), error.ptr());
  throw nb::python_error();
}

}  // namespace sparse_matmul::internal

NB_MODULE(_core, module) {
  // A daemon thread may still hold a stream at exit, which is no fault.
  nb::set_leak_warnings(false);
  module.attr("VERSION") = SPARSE_MATMUL_VERSION;
  sparse_matmul::internal::ImportNumpy();
  sparse_matmul::internal::BindAudio(module);
  sparse_matmul::internal::BindConvert(module);
  sparse_matmul::internal::BindGraph(module);
  sparse_matmul::internal::BindMatMul(module);
  sparse_matmul::internal::BindModel(module);
  sparse_matmul::internal::BindNm(module);
}
