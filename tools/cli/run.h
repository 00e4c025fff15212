// `sparse-matmul run`: steps a model over the rows of an array, or over audio.

#ifndef TOOLS_CLI_RUN_H_
#define TOOLS_CLI_RUN_H_

#include <ostream>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "sparse_matmul/model.h"
#include "tools/cli/watcher.h"
#include "tools/compress/progress.h"

namespace sparse_matmul::internal {

struct RunOptions {
  std::string model;
  std::vector<std::string> inputs;  // Their results lie end to end.
  std::string output;
  StreamOptions stream;
  WatchOptions watch;
};

// Writes to `out` what `options.watch` asks for, or else a report on audio.
// Only a long recording makes `progress`.
absl::Status Run(const RunOptions& options, std::ostream& out,
                 const ProgressSink& progress = nullptr);

}  // namespace sparse_matmul::internal

#endif  // TOOLS_CLI_RUN_H_
