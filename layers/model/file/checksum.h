// The checksum that ends a model file.

#ifndef LAYERS_MODEL_FILE_CHECKSUM_H_
#define LAYERS_MODEL_FILE_CHECKSUM_H_

#include <cstdint>

#include "absl/types/span.h"

namespace sparse_matmul::internal {

// The CRC-32 of gzip and PNG.
uint32_t Checksum(absl::Span<const uint8_t> bytes);

}  // namespace sparse_matmul::internal

#endif  // LAYERS_MODEL_FILE_CHECKSUM_H_
