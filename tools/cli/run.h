// `sparse-matmul run`: steps a model over the rows of an array.

#ifndef TOOLS_CLI_RUN_H_
#define TOOLS_CLI_RUN_H_

#include <ostream>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "sparse_matmul/model.h"
#include "tools/cli/watcher.h"

namespace sparse_matmul::internal {

struct RunOptions {
  std::string model;
  std::vector<std::string> inputs;  // Their results lie end to end.
  std::string output;
  StreamOptions stream;
  WatchOptions watch;
};

// Writes to `out` only what `options.watch` asks for.
absl::Status Run(const RunOptions& options, std::ostream& out);

}  // namespace sparse_matmul::internal

#endif  // TOOLS_CLI_RUN_H_
