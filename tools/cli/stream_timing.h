// Times a model's steps on a made-up input.

#ifndef TOOLS_CLI_STREAM_TIMING_H_
#define TOOLS_CLI_STREAM_TIMING_H_

#include <chrono>
#include <cstddef>
#include <vector>

#include "absl/status/statusor.h"
#include "sparse_matmul/model.h"
#include "tools/cli/step_timer.h"

namespace sparse_matmul::internal {

// Uniform in [-1, 1], and the same at every call.
std::vector<float> RandomValues(size_t count);

struct StreamTiming {
  int threads = 0;  // That the stream really had.
  StepTimes times;
  bool finite = false;  // Whether the last step's outputs and states were.

  // The input of every step. It is uniform in [-1, 1], or in [0, 1] for a model
  // that cannot take that, such as one that starts with a logarithm.
  std::vector<float> input;
  int profile_steps = 0;  // Enough for a profile of about 0.1 s.
};

// Times a new stream for `duration`, after warming it up. Each call takes
// `steps`, and the times are of one of them.
absl::StatusOr<StreamTiming> TimeStream(
    const Model& model, const StreamOptions& options,
    std::chrono::nanoseconds duration = kMeasuringTime, int steps = 1);

}  // namespace sparse_matmul::internal

#endif  // TOOLS_CLI_STREAM_TIMING_H_
