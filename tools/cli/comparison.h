// Runs a converted model beside the float32 one that it came from.

#ifndef TOOLS_CLI_COMPARISON_H_
#define TOOLS_CLI_COMPARISON_H_

#include <optional>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "layers/model/graph.h"

namespace sparse_matmul::internal {

struct Comparison {
  // Only for random inputs, and only if the original gives a finite signal.
  std::optional<double> snr_db;
  // A step on one thread, in the fastest of several alternating rounds.
  double original_us = 0;
  double converted_us = 0;
};

// Takes a few hundredths of a second, besides packing the weights. `inputs` are
// those of some steps. If there are none it uses random ones, in [-1, 1], or in
// [0, 1] for a model that cannot take that.
absl::StatusOr<Comparison> Compare(const Graph& original,
                                   const Graph& converted,
                                   absl::Span<const float> inputs);

}  // namespace sparse_matmul::internal

#endif  // TOOLS_CLI_COMPARISON_H_
