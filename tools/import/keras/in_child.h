// Runs code that cannot be trusted with its input, where a crash does no harm.

#ifndef TOOLS_IMPORT_KERAS_IN_CHILD_H_
#define TOOLS_IMPORT_KERAS_IN_CHILD_H_

#include <cstdint>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"

namespace sparse_matmul::internal {

// What `work` returns in a copy of this process, which may take this much more
// memory and processor time. It is a DataLoss error if it does not return.
absl::StatusOr<std::vector<uint8_t>> RunInChild(
    absl::FunctionRef<std::vector<uint8_t>()> work, uint64_t most_bytes,
    int most_seconds);

}  // namespace sparse_matmul::internal

#endif  // TOOLS_IMPORT_KERAS_IN_CHILD_H_
