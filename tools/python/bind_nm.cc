// NmPack, NmSpmm and NmMatrix, for sparse_matmul/_nm.py.

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/match.h"
#include "layers/nm/checks.h"
#include "nanobind/nanobind.h"
#include "nanobind/stl/unique_ptr.h"
#include "nanobind/stl/vector.h"
#include "sparse_matmul/layers/nm_matrix.h"
#include "sparse_matmul/layers/nm_spmm.h"
#include "tools/python/bindings.h"
#include "tools/python/exclusive.h"
#include "tools/python/gil.h"
#include "tools/python/numpy_tensor.h"

namespace nb = nanobind;

namespace sparse_matmul::internal {
namespace {

using PyMatrix = Exclusive<NmMatrix>;
using Axes = std::vector<int64_t>;

// Arguments that do not fit together are a TypeError, as they are in JAX.
void Check(const absl::Status& status) {
  if (status.ok()) return;
  nb::object type = nb::borrow(PyExc_RuntimeError);
  if (absl::StrContains(status.message(), kNotTwoFourAt)) {
    type =
        nb::module_::import_("sparse_matmul._errors").attr("NotTwoFourError");
  } else if (absl::IsInvalidArgument(status)) {
    type = nb::borrow(PyExc_TypeError);
  } else if (absl::IsOutOfRange(status)) {
    type = nb::borrow(PyExc_ValueError);
  } else if (absl::IsResourceExhausted(status)) {
    type = nb::borrow(PyExc_MemoryError);
  }
  PyErr_SetString(type.ptr(), std::string(status.message()).c_str());
  throw nb::python_error();
}

// Calls `function` without the interpreter lock, and raises its error.
template <typename Function>
auto Compute(Function function) {
  auto result = CallWithoutGil(function);
  Check(result.status());
  return *std::move(result);
}

DType TypeNamed(const char* name) {
  const std::optional<DType> type = DTypeNamed(name);
  if (!type.has_value()) throw nb::type_error("not the name of a type");
  return *type;
}

NmPlacement Placement(bool cuda, int threads, bool exact_threads) {
  return {cuda ? Device::kCuda : Device::kCpu, threads, exact_threads};
}

nb::object Pack(nb::handle mask) {
  const TensorView view = ViewOfArray(mask);
  return ToNumpy(Compute([&] { return NmPack(view); }));
}

nb::object Spmm(nb::handle lhs, nb::handle rhs, nb::handle metadata,
                const std::vector<Axes>& axes, bool sparse_on_right,
                const char* output_type, bool cuda, int threads) {
  const NmSpmmOptions options = {
      Placement(cuda, threads, false),
      {axes.at(0), axes.at(1), axes.at(2), axes.at(3)},
      sparse_on_right ? SparseOperand::kRhs : SparseOperand::kLhs,
      TypeNamed(output_type)};
  const TensorView views[] = {ViewOfArray(lhs), ViewOfArray(rhs),
                              ViewOfArray(metadata)};
  return ToNumpy(
      Compute([&] { return NmSpmm(views[0], views[1], views[2], options); }));
}

std::unique_ptr<PyMatrix> NewMatrix(nb::handle values, nb::handle metadata,
                                    const char* input_type, bool cuda,
                                    int threads, bool exact_threads) {
  const NmMatrixOptions options = {Placement(cuda, threads, exact_threads),
                                   DTypeNamed(input_type)};
  const TensorView views[] = {ViewOfArray(values), ViewOfArray(metadata)};
  return std::make_unique<PyMatrix>(
      Compute([&] { return NmMatrix::Create(views[0], views[1], options); }),
      "matrix");
}

void Multiply(PyMatrix& self, nb::handle x, nb::handle y) {
  const TensorView input = ViewOfArray(x);
  const MutableTensorView output = MutableViewOfArray(y);
  Check(self.Use([&](NmMatrix& matrix) {
    return CallWithoutGil([&] { return matrix.Multiply(input, output); });
  }));
}

}  // namespace

void BindNm(nb::module_& module) {
  nb::class_<PyMatrix>(module, "NmMatrix")
      .def_prop_ro("threads", &PyMatrix::threads)
      .def("multiply", Multiply);

  module.def("nm_pack", Pack);
  module.def("nm_spmm", Spmm);
  module.def("new_nm_matrix", NewMatrix);
}

}  // namespace sparse_matmul::internal
