// Evaluates a model, having found which of its axes, if any, is time.

#ifndef TOOLS_IMPORT_FRONT_TIME_FIND_TIME_AXIS_H_
#define TOOLS_IMPORT_FRONT_TIME_FIND_TIME_AXIS_H_

#include "absl/status/statusor.h"
#include "tools/import/front/inputs.h"
#include "tools/import/front/source_model.h"
#include "tools/import/front/translation.h"

namespace sparse_matmul::internal::importer {

// Each dynamic axis is tried as time. It is set to 1 only if no frame along it
// depends on another, or the model carries its own state.
absl::StatusOr<Translation> FindTimeAxis(const SourceModel& source,
                                         const Inputs& inputs);

}  // namespace sparse_matmul::internal::importer

#endif  // TOOLS_IMPORT_FRONT_TIME_FIND_TIME_AXIS_H_
