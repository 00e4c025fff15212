// The last steps of making a model inside an app.

#ifndef LAYERS_MODEL_MAKE_MODEL_H_
#define LAYERS_MODEL_MAKE_MODEL_H_

#include <cstddef>
#include <set>

#include "absl/status/statusor.h"
#include "layers/model/graph/graph.h"
#include "sparse_matmul/model_builder.h"

namespace sparse_matmul::internal {

// A valid graph, with its matrices rounded to `type`. It stays valid. They are
// float32, but for those of the nodes at the places `kept`, which do not
// change.
absl::StatusOr<Graph> Rounded(Graph graph, WeightType type,
                              const std::set<size_t>& kept = {});

struct ModelMaker {
  static Model Of(Graph graph);  // It must be valid.
  static const Graph* GraphOf(
      const Model& model);  // Null if it was moved from.
};

}  // namespace sparse_matmul::internal

#endif  // LAYERS_MODEL_MAKE_MODEL_H_
