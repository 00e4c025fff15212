// The second half of the type `auto`: runs what was proposed beside float32,
// and widens matrices until every output is precise on every signal.

#ifndef LAYERS_MODEL_PRECISION_CHECK_TYPES_H_
#define LAYERS_MODEL_PRECISION_CHECK_TYPES_H_

#include <optional>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "layers/model/graph/graph.h"
#include "layers/model/precision/propose_types.h"
#include "layers/model/precision/trial.h"

namespace sparse_matmul::internal {

struct CheckedTypes {
  std::vector<TypeChoice> choices;
  // Of the types that needed a trial. There is none if all those are float32.
  std::optional<Finding> worst;
};

// `graph` is valid and float32. `samples` are as for a Trial.
absl::StatusOr<CheckedTypes> CheckTypes(const Graph& graph,
                                        const std::vector<TypeChoice>& choices,
                                        absl::Span<const float> samples = {});

}  // namespace sparse_matmul::internal

#endif  // LAYERS_MODEL_PRECISION_CHECK_TYPES_H_
