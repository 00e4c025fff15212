// Makes a step fail if a requirement of the emitter does not hold.

#ifndef TOOLS_IMPORT_FRONT_PASSES_REPORT_FAILURES_H_
#define TOOLS_IMPORT_FRONT_PASSES_REPORT_FAILURES_H_

#include "absl/status/status.h"
#include "tools/import/front/translation.h"

namespace sparse_matmul::internal::importer {

// The first output then becomes NaN, which every step looks for.
absl::Status ReportFailures(Translation& model);

}  // namespace sparse_matmul::internal::importer

#endif  // TOOLS_IMPORT_FRONT_PASSES_REPORT_FAILURES_H_
