// The last steps of making a model inside an app.

#ifndef LAYERS_MODEL_MAKE_MODEL_H_
#define LAYERS_MODEL_MAKE_MODEL_H_

#include "absl/status/statusor.h"
#include "layers/model/graph/graph.h"
#include "sparse_matmul/model_builder.h"

namespace sparse_matmul::internal {

// A valid float32 graph, with its matrices rounded to `type`. It stays valid.
absl::StatusOr<Graph> Rounded(Graph graph, WeightType type);

struct ModelMaker {
  static Model Of(Graph graph);  // It must be valid.
};

}  // namespace sparse_matmul::internal

#endif  // LAYERS_MODEL_MAKE_MODEL_H_
