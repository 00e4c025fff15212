// Rounds int8 and int8x16 matrices in the way that suits their inputs.

#ifndef TOOLS_COMPRESS_FIT_ROUNDING_H_
#define TOOLS_COMPRESS_FIT_ROUNDING_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "layers/model/graph/graph.h"
#include "tools/compress/calibration.h"
#include "tools/compress/choice.h"

namespace sparse_matmul::internal {

// Whether data make any difference to how it is rounded.
bool CanFit(const Linear& layer, AskedType type);

// Replaces each such matrix of `graph` by its choice, fitted. Those that read
// one value scale it alike, so that a step can round it once.
absl::Status FitRounding(const std::vector<Choice>& choices,
                         const Calibration& calibration, Graph& graph);

// `Apply`, and then that.
absl::StatusOr<Graph> ApplyFitted(const Graph& graph,
                                  const std::vector<Choice>& choices,
                                  const Calibration& calibration);

// `Round`, fitted if it can be, for one matrix by itself.
absl::StatusOr<Linear> RoundFitted(const std::string& name, const Linear& layer,
                                   ElementType type,
                                   const Calibration::Layer& inputs);

}  // namespace sparse_matmul::internal

#endif  // TOOLS_COMPRESS_FIT_ROUNDING_H_
