// The last step of making a model inside an app.

#ifndef LAYERS_MODEL_ROUNDED_FILE_H_
#define LAYERS_MODEL_ROUNDED_FILE_H_

#include <cstdint>
#include <vector>

#include "absl/status/statusor.h"
#include "layers/model/graph/graph.h"
#include "sparse_matmul/model_builder.h"

namespace sparse_matmul::internal {

// The file of a valid float32 graph, with its matrices rounded to `type`.
absl::StatusOr<std::vector<uint8_t>> RoundedFile(Graph graph, WeightType type);

}  // namespace sparse_matmul::internal

#endif  // LAYERS_MODEL_ROUNDED_FILE_H_
