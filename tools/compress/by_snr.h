// Finds the fastest model that keeps a given SNR on its data.

#ifndef TOOLS_COMPRESS_BY_SNR_H_
#define TOOLS_COMPRESS_BY_SNR_H_

#include <vector>

#include "absl/status/statusor.h"
#include "layers/model/graph/graph.h"
#include "tools/compress/calibration.h"
#include "tools/compress/choice.h"
#include "tools/compress/options.h"
#include "tools/compress/progress.h"

namespace sparse_matmul::internal {

// Predictions put the mixes of sparsity, block shape and type in order, but
// only one that has been run on the data and on its variations is accepted. If
// none is, the error says how near the best came. `calibration` has been
// varied.
absl::StatusOr<std::vector<Choice>> CompressToSnr(
    const Graph& graph, const CompressOptions& options,
    const Calibration& calibration, Progress& progress);

}  // namespace sparse_matmul::internal

#endif  // TOOLS_COMPRESS_BY_SNR_H_
