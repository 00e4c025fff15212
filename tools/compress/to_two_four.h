// Prunes a whole model to the 2:4 pattern.
//
// In a model of several matrices, one that is a single block high or wide is
// spared, as it is when pruning blocks.

#ifndef TOOLS_COMPRESS_TO_TWO_FOUR_H_
#define TOOLS_COMPRESS_TO_TWO_FOUR_H_

#include <vector>

#include "absl/status/statusor.h"
#include "layers/model/graph/graph.h"
#include "tools/compress/calibration.h"
#include "tools/compress/choice.h"
#include "tools/compress/options.h"
#include "tools/compress/progress.h"

namespace sparse_matmul::internal {

// Keeps the two largest of every four weights, and of equals the first.
std::vector<Choice> KeepLargestTwo(const Graph& graph,
                                   const CompressOptions& options);

// Keeps the two that matter most on the data, and re-solves them.
absl::StatusOr<std::vector<Choice>> FitTwoFour(const Graph& graph,
                                               const CompressOptions& options,
                                               const Calibration& calibration,
                                               Progress& progress);

}  // namespace sparse_matmul::internal

#endif  // TOOLS_COMPRESS_TO_TWO_FOUR_H_
