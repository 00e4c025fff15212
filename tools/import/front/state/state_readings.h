// Lists the ways in which inputs that may be state could be fed, as flags to
// paste.

#ifndef TOOLS_IMPORT_FRONT_STATE_STATE_READINGS_H_
#define TOOLS_IMPORT_FRONT_STATE_STATE_READINGS_H_

#include <cstddef>
#include <vector>

#include "absl/status/status.h"
#include "layers/model/graph/graph.h"
#include "tools/import/front/state/state_flow.h"
#include "tools/import/front/state/state_pairs.h"

namespace sparse_matmul::internal::importer {

// An input that may be state.
struct PossibleState {
  size_t input = 0;
  std::vector<size_t> outputs;  // Those that could feed it, likeliest first.
  // Those for which there is a sign. Any other counts only in a reading where
  // the state has an effect.
  PortSet suggested;
  bool must_be_state = false;
  // It is named like state, but the output that seems meant cannot feed it.
  bool lacks_output = false;
};

// Fails, with the readings, if a candidate lacks an output or a reading has
// more pairs than are `settled`.
absl::Status RefuseIfAmbiguous(const Graph& graph, const StateFlow& flow,
                               const std::vector<StatePair>& settled,
                               const std::vector<PossibleState>& candidates);

}  // namespace sparse_matmul::internal::importer

#endif  // TOOLS_IMPORT_FRONT_STATE_STATE_READINGS_H_
