// `sparse-matmul inspect`: what a model file holds.

#ifndef TOOLS_CLI_INSPECT_H_
#define TOOLS_CLI_INSPECT_H_

#include <optional>
#include <ostream>
#include <string>

#include "absl/status/status.h"
#include "sparse_matmul/model.h"

namespace sparse_matmul::internal {

struct InspectOptions {
  std::string model;
  bool json = false;
  std::optional<std::string> html;  // Where to write the page.
  // The stream that the page describes. It takes two workers to have a balance.
  StreamOptions stream = {/*threads=*/2};
};

absl::Status Inspect(const InspectOptions& options, std::ostream& out);

}  // namespace sparse_matmul::internal

#endif  // TOOLS_CLI_INSPECT_H_
