// Tells the user what a conversion cost and what it gained.

#ifndef TOOLS_CLI_CONVERSION_REPORT_H_
#define TOOLS_CLI_CONVERSION_REPORT_H_

#include <optional>
#include <ostream>

#include "absl/status/statusor.h"
#include "tools/cli/comparison.h"
#include "tools/compress/compress.h"

namespace sparse_matmul::internal {

// A table of the matrices, and wherever they differ from what `options` ask.
void PrintLayers(const CompressedModel& model, const CompressOptions& options,
                 std::ostream& out);

// The whole model's SNR and speed, and a warning if its output is ruined.
// `accuracy` is for a model that has no verdict.
void PrintOutcome(const CompressedModel& model, const CompressOptions& options,
                  const std::optional<Accuracy>& accuracy,
                  const absl::StatusOr<Speeds>& speeds, std::ostream& out);

}  // namespace sparse_matmul::internal

#endif  // TOOLS_CLI_CONVERSION_REPORT_H_
