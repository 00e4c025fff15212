// Translates between a Graph and the size-prefixed FlatBuffer of model.fbs.
// Checksums and validation belong to model_file.h.

#ifndef LAYERS_MODEL_FILE_GRAPH_CODEC_H_
#define LAYERS_MODEL_FILE_GRAPH_CODEC_H_

#include <cstdint>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "layers/model/graph/graph.h"

namespace sparse_matmul::internal {

// Fails only if the result would pass kMaxModelBytes.
absl::StatusOr<std::vector<uint8_t>> EncodeGraph(const Graph& graph);

// Whether `bytes` starts as such a buffer does, whatever follows.
bool HasModelIdentifier(absl::Span<const uint8_t> bytes);

// Safe on any bytes up to kMaxModelBytes, at any alignment. The graph may not
// be valid.
absl::StatusOr<Graph> DecodeGraph(absl::Span<const uint8_t> buffer);

}  // namespace sparse_matmul::internal

#endif  // LAYERS_MODEL_FILE_GRAPH_CODEC_H_
