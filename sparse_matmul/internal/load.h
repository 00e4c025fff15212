// What sparse_matmul/layers/loaders.h calls, without its types.

#ifndef SPARSE_MATMUL_INTERNAL_LOAD_H_
#define SPARSE_MATMUL_INTERNAL_LOAD_H_

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "sparse_matmul/export.h"
#include "sparse_matmul/internal/linear_engine.h"
#include "sparse_matmul/internal/number_format.h"

namespace sparse_matmul::internal {

struct LayerFormats {
  ElementType disk;  // kFloat32, or kFixed16 with the exponent of `weight`.
  NumberFormat weight;
  NumberFormat input;
  NumberFormat sum;
};

SPARSE_MATMUL_EXPORT absl::StatusOr<LinearEngine> LoadEngine(
    const std::string& folder, const std::string& prefix, bool zipped,
    const LayerFormats& formats);

// The bytes of a file that holds a whole number of elements.
SPARSE_MATMUL_EXPORT absl::StatusOr<std::vector<uint8_t>> ReadElements(
    const std::string& folder, const std::string& name, size_t element_size);

}  // namespace sparse_matmul::internal

#endif  // SPARSE_MATMUL_INTERNAL_LOAD_H_
