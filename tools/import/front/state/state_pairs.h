// Finds which output of a model feeds which input at the next step.

#ifndef TOOLS_IMPORT_FRONT_STATE_STATE_PAIRS_H_
#define TOOLS_IMPORT_FRONT_STATE_STATE_PAIRS_H_

#include <cstddef>
#include <vector>

#include "absl/status/statusor.h"
#include "tools/import/front/translation.h"

namespace sparse_matmul::internal::importer {

// Places in the graph's lists.
struct StatePair {
  size_t input = 0;
  size_t output = 0;
  bool is_result = false;  // The output also stays an output.
};

// The pairs that the user gives, and those that names or structure leave in no
// doubt, in the order of the inputs. If there may be others, the error has the
// flags for each reading.
absl::StatusOr<std::vector<StatePair>> FindStatePairs(const Translation& model);

}  // namespace sparse_matmul::internal::importer

#endif  // TOOLS_IMPORT_FRONT_STATE_STATE_PAIRS_H_
