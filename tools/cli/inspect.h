// `sparse-matmul inspect`: what a model file holds.

#ifndef TOOLS_CLI_INSPECT_H_
#define TOOLS_CLI_INSPECT_H_

#include <ostream>
#include <string>

#include "absl/status/status.h"

namespace sparse_matmul::internal {

struct InspectOptions {
  std::string model;
  bool json = false;
};

absl::Status Inspect(const InspectOptions& options, std::ostream& out);

}  // namespace sparse_matmul::internal

#endif  // TOOLS_CLI_INSPECT_H_
