// Finds damaged weights that are in no matrix.

#ifndef TOOLS_IMPORT_FRONT_PASSES_CHECK_NAN_CONSTANTS_H_
#define TOOLS_IMPORT_FRONT_PASSES_CHECK_NAN_CONSTANTS_H_

#include "absl/status/status.h"
#include "layers/model/graph/graph.h"

namespace sparse_matmul::internal::importer {

// A constant NaN may be chosen or compared. In arithmetic it is a damaged
// weight, and is refused.
absl::Status CheckNanConstants(const Graph& graph);

}  // namespace sparse_matmul::internal::importer

#endif  // TOOLS_IMPORT_FRONT_PASSES_CHECK_NAN_CONSTANTS_H_
