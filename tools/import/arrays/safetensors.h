// Hugging Face's .safetensors files.

#ifndef TOOLS_IMPORT_ARRAYS_SAFETENSORS_H_
#define TOOLS_IMPORT_ARRAYS_SAFETENSORS_H_

#include <cstdint>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "tools/import/arrays/stored_array.h"

namespace sparse_matmul::internal {

// Reads F16, BF16, F32, F64, BOOL and U8 tensors, and lists the others. `file`
// may hold anything.
absl::StatusOr<NamedArrays> ParseSafetensors(absl::Span<const uint8_t> file);

}  // namespace sparse_matmul::internal

#endif  // TOOLS_IMPORT_ARRAYS_SAFETENSORS_H_
