// Parses the Python dictionary that describes a .npy array.

#ifndef TOOLS_IMPORT_ARRAYS_NPY_HEADER_H_
#define TOOLS_IMPORT_ARRAYS_NPY_HEADER_H_

#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"

namespace sparse_matmul::internal {

// Stands for the list of fields of any structured dtype.
inline constexpr absl::string_view kStructuredDescr = "structured";

struct NpyHeader {
  std::string descr;  // The dtype, such as "<f4".
  bool fortran_order = false;
  std::vector<int64_t> shape;  // None is negative.
};

// `text` is like "{'descr': '<f4', 'fortran_order': False, 'shape': (3, 4), }".
absl::StatusOr<NpyHeader> ParseNpyHeader(absl::string_view text);

}  // namespace sparse_matmul::internal

#endif  // TOOLS_IMPORT_ARRAYS_NPY_HEADER_H_
