// A model computes in float32. That is enough for a file's float64 arithmetic,
// unless a state carries the rounding of each step into many later ones.

#ifndef TOOLS_IMPORT_FRONT_PASSES_CHECK_FLOAT64_STATES_H_
#define TOOLS_IMPORT_FRONT_PASSES_CHECK_FLOAT64_STATES_H_

#include "absl/status/status.h"
#include "tools/import/front/translation.h"

namespace sparse_matmul::internal::importer {

// Refuses such a state. The graph is valid. It is run
// only if float64 arithmetic feeds a state back to itself.
absl::Status CheckFloat64States(const Translation& model);

}  // namespace sparse_matmul::internal::importer

#endif  // TOOLS_IMPORT_FRONT_PASSES_CHECK_FLOAT64_STATES_H_
