// Tensors as nested lists in JSON, as trainers of audio plug-ins save them.

#ifndef TOOLS_IMPORT_ARRAYS_JSON_ARRAYS_H_
#define TOOLS_IMPORT_ARRAYS_JSON_ARRAYS_H_

#include <cstdint>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "tools/import/arrays/stored_array.h"

namespace sparse_matmul::internal {

// A tensor's name is the keys that lead to it, joined by dots. Whatever is no
// list of numbers is left out.
absl::StatusOr<NamedArrays> ParseJsonArrays(absl::Span<const uint8_t> file);

}  // namespace sparse_matmul::internal

#endif  // TOOLS_IMPORT_ARRAYS_JSON_ARRAYS_H_
