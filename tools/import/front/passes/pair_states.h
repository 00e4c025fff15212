// Turns the ports through which a model carries its state into states.

#ifndef TOOLS_IMPORT_FRONT_PASSES_PAIR_STATES_H_
#define TOOLS_IMPORT_FRONT_PASSES_PAIR_STATES_H_

#include "absl/status/status.h"
#include "tools/import/front/translation.h"

namespace sparse_matmul::internal::importer {

// Replaces each input that an output feeds, and that output, with a state that
// starts at zero. Fails if the pairs are in doubt, or the layers need others.
absl::Status PairStates(Translation& model);

}  // namespace sparse_matmul::internal::importer

#endif  // TOOLS_IMPORT_FRONT_PASSES_PAIR_STATES_H_
