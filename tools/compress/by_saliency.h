// Prunes a whole model to a given sparsity, at the least cost on its data.

#ifndef TOOLS_COMPRESS_BY_SALIENCY_H_
#define TOOLS_COMPRESS_BY_SALIENCY_H_

#include <vector>

#include "absl/status/statusor.h"
#include "layers/model/graph/graph.h"
#include "tools/compress/calibration.h"
#include "tools/compress/choice.h"
#include "tools/compress/options.h"
#include "tools/compress/progress.h"

namespace sparse_matmul::internal {

// All the model's blocks compete, each by its cost to its layer times that
// layer's sensitivity. Every matrix keeps at least one.
absl::StatusOr<std::vector<Choice>> PruneBySaliency(
    const Graph& graph, const CompressOptions& options,
    const Calibration& calibration, Progress& progress);

}  // namespace sparse_matmul::internal

#endif  // TOOLS_COMPRESS_BY_SALIENCY_H_
