// Records when each worker of a plan computes and when it waits.

#ifndef LAYERS_MODEL_RUN_TRACE_H_
#define LAYERS_MODEL_RUN_TRACE_H_

#include <chrono>
#include <cstdint>
#include <memory>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/types/span.h"
#include "layers/model/plan/plan.h"

namespace sparse_matmul::internal {

struct TraceSpan {
  enum class Kind : uint8_t {
    kTask,     // One of the plan's.
    kNothing,  // An empty task after a worker's last, to time the clock.
    kIdle,     // From there until the next step, on any worker but the caller.
    kJoin,  // On the caller: it waits for the others, and copies the outputs.
    kStep,  // On the caller, around all its other spans.
  };

  Kind kind = Kind::kTask;
  int worker = 0;
  int step = 0;
  std::chrono::nanoseconds start{};
  std::chrono::nanoseconds end{};

  // For a task: its place in the worker's list, and what its entry says.
  int task = kNone;
  int node = kNone;
  Activity activity = Activity::kCompute;
};

// Runs `steps` of a new stream on the same `input`, and visits every span, each
// worker's as they end. The steps are back to back, but for a pause to empty
// the rings after every few tens of thousands of spans, counted from the last.
//
// It adds the recording to the plan's own tasks, so other streams pay nothing.
absl::Status TraceSteps(std::unique_ptr<Plan> plan,
                        absl::Span<const float> input, int steps,
                        absl::FunctionRef<void(const TraceSpan&)> visit);

}  // namespace sparse_matmul::internal

#endif  // LAYERS_MODEL_RUN_TRACE_H_
