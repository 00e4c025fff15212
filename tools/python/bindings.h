// The parts of the extension sparse_matmul._core, and what they share.
//
// The extension is private, and sparse_matmul/_core.pyi describes it. Text
// crosses as bytes, since paths and names in files need not be UTF-8.

#ifndef TOOLS_PYTHON_BINDINGS_H_
#define TOOLS_PYTHON_BINDINGS_H_

#include <string>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "nanobind/nanobind.h"

namespace sparse_matmul::internal {

void BindAudio(nanobind::module_& module);
void BindConvert(nanobind::module_& module);
void BindGraph(nanobind::module_& module);
void BindMatMul(nanobind::module_& module);
void BindModel(nanobind::module_& module);
void BindNm(nanobind::module_& module);

// The rest need the interpreter lock.

// Raises an error as the exception that sparse_matmul/_errors.py chooses.
void RaiseIfError(const absl::Status& status);

template <typename T>
T ValueOrRaise(absl::StatusOr<T> result) {
  RaiseIfError(result.status());
  return *std::move(result);
}

inline nanobind::bytes ToBytes(absl::string_view text) {
  return nanobind::bytes(text.data(), text.size());
}

inline std::string FromBytes(nanobind::handle object) {
  const auto bytes = nanobind::cast<nanobind::bytes>(object);
  return {bytes.c_str(), bytes.size()};
}

}  // namespace sparse_matmul::internal

#endif  // TOOLS_PYTHON_BINDINGS_H_
