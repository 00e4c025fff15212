// Applies --keep-output, once the states are known.

#ifndef TOOLS_IMPORT_FRONT_PASSES_DROP_OUTPUTS_H_
#define TOOLS_IMPORT_FRONT_PASSES_DROP_OUTPUTS_H_

#include "absl/status/status.h"
#include "tools/import/front/translation.h"

namespace sparse_matmul::internal::importer {

// Drops the outputs that were not asked for, and the inputs that only they
// need. It does nothing if none were named.
absl::Status DropOutputs(Translation& model);

}  // namespace sparse_matmul::internal::importer

#endif  // TOOLS_IMPORT_FRONT_PASSES_DROP_OUTPUTS_H_
