// The values of the flags about a model's inputs, outputs and states.

#ifndef TOOLS_CLI_ONNX_FLAGS_H_
#define TOOLS_CLI_ONNX_FLAGS_H_

#include "absl/status/status.h"
#include "absl/strings/string_view.h"
#include "tools/import/front/port_options.h"
#include "tools/import/initial_state.h"

namespace sparse_matmul::internal {

// Each adds one use of its flag to `options`, or says what form it must have.
absl::Status AddStateFlag(absl::string_view text,
                          importer::PortOptions& options);
absl::Status AddShapeFlag(absl::string_view text,
                          importer::PortOptions& options);
absl::Status AddSetFlag(absl::string_view text, importer::PortOptions& options);
absl::Status AddTimeAxisFlag(absl::string_view text,
                             importer::PortOptions& options);
absl::Status AddKeepOutputFlag(absl::string_view text,
                               importer::PortOptions& options);
absl::Status AddInitialStateFlag(absl::string_view text, InitialState& initial);

}  // namespace sparse_matmul::internal

#endif  // TOOLS_CLI_ONNX_FLAGS_H_
