// Trials of whole models. A step that fails aborts, since its time would mean
// nothing.

#ifndef TOOLS_BENCHMARKS_STREAMS_H_
#define TOOLS_BENCHMARKS_STREAMS_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "tools/benchmarks/trial.h"

namespace sparse_matmul::internal {

struct StreamWork {
  std::string path;           // A model file.
  std::vector<float> inputs;  // Those of many steps, used in rotation.
  int threads = 1;            // An upper bound, as in `StreamOptions`.
  int count = 1;              // Of streams, or of frames.
};

// A step is `Stream::Step` on each of `count` streams in turn.
absl::StatusOr<Trial> StepTrial(const StreamWork& work);

// A step is `StreamBatch::Step` on `count` streams.
absl::StatusOr<Trial> BatchTrial(const StreamWork& work);

// A step is `Stream::Run` on `count` frames.
absl::StatusOr<Trial> RunTrial(const StreamWork& work);

// A step of the example vocoder's sampler, with the drawing of its random
// numbers. `path` is the folder of weights, and `inputs` are conditioning
// vectors.
absl::StatusOr<Trial> SamplerTrial(const StreamWork& work, bool fixed16);

// A step loads the model, makes a stream, and frees both.
absl::StatusOr<Trial> LoadTrial(const std::string& path);

}  // namespace sparse_matmul::internal

#endif  // TOOLS_BENCHMARKS_STREAMS_H_
