// Runs a converted model beside the float32 one that it came from.

#ifndef TOOLS_CLI_COMPARISON_H_
#define TOOLS_CLI_COMPARISON_H_

#include <optional>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "layers/model/graph/graph.h"
#include "layers/model/precision/trial.h"
#include "tools/compress/compress.h"

namespace sparse_matmul::internal {

struct Accuracy {
  Finding worst;  // Over all the outputs and test signals.
  // Over the outputs, on plain noise. Only for a model that loses something
  // because it was asked to.
  std::optional<Finding> typical;
};

// There is none if the original takes no test signal, or cannot be run.
std::optional<Accuracy> MeasureAccuracy(const Graph& original,
                                        const CompressedModel& converted);

// A step on one thread, in the fastest of several alternating rounds.
struct Speeds {
  double original_us = 0;
  double converted_us = 0;
};

// Takes a few hundredths of a second, besides packing the weights. `inputs` are
// those of some steps. If there are none it uses random ones.
absl::StatusOr<Speeds> MeasureSpeeds(const Graph& original,
                                     const Graph& converted,
                                     absl::Span<const float> inputs);

}  // namespace sparse_matmul::internal

#endif  // TOOLS_CLI_COMPARISON_H_
