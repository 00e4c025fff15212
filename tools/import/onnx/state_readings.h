// Lists the ways in which doubtful inputs could be fed, as flags to paste.

#ifndef TOOLS_IMPORT_ONNX_STATE_READINGS_H_
#define TOOLS_IMPORT_ONNX_STATE_READINGS_H_

#include <cstddef>
#include <vector>

#include "absl/status/status.h"
#include "layers/model/graph/graph.h"
#include "tools/import/onnx/state_flow.h"
#include "tools/import/onnx/state_pairs.h"

namespace sparse_matmul::internal::onnx_import {

// An input that may be state.
struct Doubt {
  size_t input = 0;
  std::vector<size_t> outputs;  // Those that could feed it, likeliest first.
  // Those for which there is a sign. Any other counts only in a reading where
  // the state has an effect.
  PortSet suggested;
  bool must_be_state = false;
  // It is named like state, but the output that seems meant cannot feed it.
  bool is_misfit = false;
};

// Fails, with the readings, if there is a misfit or one of them has more pairs
// than are `settled`.
absl::Status RefuseDoubts(const Graph& graph, const StateFlow& flow,
                          const std::vector<StatePair>& settled,
                          const std::vector<Doubt>& doubts);

}  // namespace sparse_matmul::internal::onnx_import

#endif  // TOOLS_IMPORT_ONNX_STATE_READINGS_H_
