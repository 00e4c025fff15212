// Finds a graph's values by the names that a user knows them by.

#ifndef TOOLS_CLI_NAMED_VALUES_H_
#define TOOLS_CLI_NAMED_VALUES_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "layers/model/graph/graph.h"

namespace sparse_matmul::internal {

struct NamedValue {
  std::string name;
  const char* kind;  // An operation, "lstm cell", "input", "output" or "state".
  int value;
};

// What each layer gives, in the order in which they run. A layer is the nodes
// of one name. What they pass among themselves is left out, but for products:
// it means nothing to a user, and may be infinite by design.
std::vector<NamedValue> LayerValues(const Graph& graph);

// Every layer, input, output or state that has one of `names`, in their order,
// with no value twice under one name. A state is as the step leaves it. The
// error for an unknown name lists the nearest.
absl::StatusOr<std::vector<NamedValue>> FindValues(
    const Graph& graph, const std::vector<std::string>& names);

}  // namespace sparse_matmul::internal

#endif  // TOOLS_CLI_NAMED_VALUES_H_
