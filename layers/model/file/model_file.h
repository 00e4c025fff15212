// The model file: a FlatBuffer and its checksum. See docs/guarantees.md.

#ifndef LAYERS_MODEL_FILE_MODEL_FILE_H_
#define LAYERS_MODEL_FILE_MODEL_FILE_H_

#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "layers/model/graph/graph.h"

namespace sparse_matmul::internal {

// The file for `graph`, or an error if it is invalid or too large. Equal graphs
// give equal bytes on every machine.
absl::StatusOr<std::vector<uint8_t>> SerializeModel(const Graph& graph);

// A valid graph, or an error that tells apart bytes that are not a model, are
// truncated, are corrupt, or need a newer release. `bytes` may hold anything,
// at any alignment.
absl::StatusOr<Graph> ParseModel(absl::Span<const uint8_t> bytes);

// Reads and parses a file. An error starts with `path`.
absl::StatusOr<Graph> ReadModelFile(const std::string& path);

}  // namespace sparse_matmul::internal

#endif  // LAYERS_MODEL_FILE_MODEL_FILE_H_
