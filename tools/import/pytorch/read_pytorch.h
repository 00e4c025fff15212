// Reads what torch.save and TorchScript write. Nothing in a file is executed.

#ifndef TOOLS_IMPORT_PYTORCH_READ_PYTORCH_H_
#define TOOLS_IMPORT_PYTORCH_READ_PYTORCH_H_

#include <cstdint>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "tools/import/checkpoint/import_checkpoint.h"

namespace sparse_matmul::internal {

// A zip archive or, from before PyTorch 1.6, a series of pickles.
absl::StatusOr<Checkpoint> ReadPyTorch(absl::Span<const uint8_t> file);

}  // namespace sparse_matmul::internal

#endif  // TOOLS_IMPORT_PYTORCH_READ_PYTORCH_H_
