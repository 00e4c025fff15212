// Gives a wider type to the few matrices that would spoil an int8 or int8x16
// model.

#ifndef TOOLS_COMPRESS_SPARE_FRAGILE_H_
#define TOOLS_COMPRESS_SPARE_FRAGILE_H_

#include <vector>

#include "absl/status/status.h"
#include "layers/model/graph/graph.h"
#include "tools/compress/calibration.h"
#include "tools/compress/choice.h"
#include "tools/compress/options.h"
#include "tools/compress/progress.h"

namespace sparse_matmul::internal {

// Changes the types of such `choices`. A matrix that `options` name keeps its
// type. `graph` is the float32 model that `calibration` was made from.
absl::Status SpareFragile(const Graph& graph, const CompressOptions& options,
                          const Calibration& calibration, Progress& progress,
                          std::vector<Choice>& choices);

}  // namespace sparse_matmul::internal

#endif  // TOOLS_COMPRESS_SPARE_FRAGILE_H_
