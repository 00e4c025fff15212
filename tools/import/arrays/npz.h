// NumPy's .npz files, which are zip archives of .npy files.

#ifndef TOOLS_IMPORT_ARRAYS_NPZ_H_
#define TOOLS_IMPORT_ARRAYS_NPZ_H_

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "tools/import/arrays/array.h"
#include "tools/import/arrays/stored_array.h"

namespace sparse_matmul::internal {

// A member that is not a .npy file is listed as kOther.
absl::StatusOr<NamedArrays> ParseNpz(absl::Span<const uint8_t> file);

// An uncompressed file of float32 arrays. There is at least one.
absl::StatusOr<std::vector<uint8_t>> SerializeNpz(
    absl::Span<const std::pair<std::string, Array>> arrays);

}  // namespace sparse_matmul::internal

#endif  // TOOLS_IMPORT_ARRAYS_NPZ_H_
