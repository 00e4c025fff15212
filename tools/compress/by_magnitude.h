// Prunes a whole model without data.

#ifndef TOOLS_COMPRESS_BY_MAGNITUDE_H_
#define TOOLS_COMPRESS_BY_MAGNITUDE_H_

#include <vector>

#include "layers/model/graph/graph.h"
#include "tools/compress/choice.h"
#include "tools/compress/options.h"

namespace sparse_matmul::internal {

// Each matrix loses its weakest blocks, and the others stay as they are.
std::vector<Choice> PruneByMagnitude(const Graph& graph,
                                     const CompressOptions& options);

}  // namespace sparse_matmul::internal

#endif  // TOOLS_COMPRESS_BY_MAGNITUDE_H_
