// `bench --trace`: what each worker does in some steps of a model.

#ifndef TOOLS_CLI_MODEL_TRACE_H_
#define TOOLS_CLI_MODEL_TRACE_H_

#include <vector>

#include "absl/status/statusor.h"
#include "layers/model/graph/graph.h"
#include "sparse_matmul/model.h"
#include "tools/cli/chrome_trace.h"
#include "tools/cli/stream_timing.h"

namespace sparse_matmul::internal {

// Warms up a stream like the one that gave `timing` with these `options`, and
// then traces up to a hundred of its steps.
absl::StatusOr<std::vector<ChromeSpan>> TraceModel(const Graph& graph,
                                                   const StreamOptions& options,
                                                   const StreamTiming& timing);

}  // namespace sparse_matmul::internal

#endif  // TOOLS_CLI_MODEL_TRACE_H_
