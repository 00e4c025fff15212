// Evaluates a model for only some of its outputs: --keep-output.

#ifndef TOOLS_IMPORT_FRONT_KEEP_OUTPUTS_H_
#define TOOLS_IMPORT_FRONT_KEEP_OUTPUTS_H_

#include "tools/import/front/inputs.h"
#include "tools/import/front/port_options.h"
#include "tools/import/front/source_model.h"

namespace sparse_matmul::internal::importer {

// `source` with the kept outputs and those that may be state. An output that is
// dropped need not be convertible.
SourceModel WithKeptOutputs(const SourceModel& source, const Inputs& inputs,
                            const PortOptions& options);

}  // namespace sparse_matmul::internal::importer

#endif  // TOOLS_IMPORT_FRONT_KEEP_OUTPUTS_H_
