// Starts a model's states at values that the user gives: --initial-state.

#ifndef TOOLS_IMPORT_INITIAL_STATE_H_
#define TOOLS_IMPORT_INITIAL_STATE_H_

#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "layers/model/graph/graph.h"

namespace sparse_matmul::internal {

struct InitialState {
  // A state, and its elements or one number for them all.
  std::vector<std::pair<std::string, std::vector<double>>> values;
  // .npz files, with an array for each of some states.
  std::vector<std::string> files;
};

// An error names the file, or else `source`.
absl::Status SetInitialState(const InitialState& initial,
                             const std::string& source, Graph& graph);

}  // namespace sparse_matmul::internal

#endif  // TOOLS_IMPORT_INITIAL_STATE_H_
