// `sparse-matmul run` on a recording, in bounded memory.

#ifndef TOOLS_CLI_RUN_AUDIO_H_
#define TOOLS_CLI_RUN_AUDIO_H_

#include <cstdint>
#include <ostream>
#include <string>

#include "absl/status/status.h"
#include "sparse_matmul/model.h"
#include "tools/cli/run.h"
#include "tools/cli/sequence_files.h"
#include "tools/compress/progress.h"

namespace sparse_matmul::internal {

// `options` has one input. Writes audio or arrays, as the output is named, and
// reports the speed to `out`.
absl::Status RunAudio(const Model& model, const RunOptions& options,
                      std::ostream& out, const ProgressSink& progress);

absl::Status CheckGivesAudio(const Model& model);

// Writes the first output of some `steps` as audio, less the model's latency.
// They go on for that long after those that were `given`.
absl::Status WriteAsAudio(const Model& model, const std::string& path,
                          const Sequence& steps, int64_t given);

}  // namespace sparse_matmul::internal

#endif  // TOOLS_CLI_RUN_AUDIO_H_
