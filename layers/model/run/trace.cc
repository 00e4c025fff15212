#include "layers/model/run/trace.h"

#include <algorithm>
#include <cstddef>
#include <utility>
#include <vector>

#include "layers/model/run/executor.h"
#include "numerics/platform/errors.h"
#include "numerics/platform/status_macros.h"
#include "threading/recorder.h"

namespace sparse_matmul::internal {
namespace {

using Kind = TraceSpan::Kind;

// Of all workers together, unless one step has more.
constexpr size_t kSpansBetweenPauses = 1 << 15;

// A task's label is its place in its worker's list.
constexpr int64_t kStepLabel = -1;

Task Recorded(Task task, int64_t label, Recorder& recorder) {
  return [task = std::move(task), label, &recorder](const Frame& frame) {
    const SpanStart start{Now(), label};
    task(frame);
    recorder.AddSpan(frame.worker, start);
  };
}

// Turns records into spans, and adds the waits that lie between the tasks of
// one step and the next.
class SpanReader {
 public:
  SpanReader(const Schedule& schedule,
             absl::FunctionRef<void(const TraceSpan&)> visit)
      : schedule_(schedule), visit_(visit), last_(schedule.tasks.size()) {}

  void Read(const Record& record) {
    const auto [start, label] = record.span_start();
    const int worker = record.ring;
    TraceSpan& last = last_[worker];
    if (label == kStepLabel) {
      if (last_.size() > 1)
        visit_({Kind::kJoin, worker, last.step, last.end, record.time});
      visit_({Kind::kStep, worker, last.step, start, record.time});
      return;
    }
    const bool next_step = last.kind == Kind::kNothing;
    const int step = last.step + (next_step ? 1 : 0);
    if (next_step && worker > 0)
      visit_({Kind::kIdle, worker, step, last.end, start});
    const std::vector<Schedule::Entry>& tasks = schedule_.tasks[worker];
    const Schedule::Entry& entry = tasks[label];
    last = {&entry == &tasks.back() ? Kind::kNothing : Kind::kTask,
            worker,
            step,
            start,
            record.time,
            static_cast<int>(label),
            entry.node,
            entry.activity};
    visit_(last);
  }

 private:
  const Schedule& schedule_;
  const absl::FunctionRef<void(const TraceSpan&)> visit_;
  std::vector<TraceSpan> last_;  // Each worker's latest task.
};

}  // namespace

absl::Status TraceSteps(std::unique_ptr<Plan> plan,
                        absl::Span<const float> input, int steps,
                        absl::FunctionRef<void(const TraceSpan&)> visit) {
  if (steps < 1) return Invalid("a trace needs at least one step");
  const int workers = plan->model.workers;
  size_t spans = 0;  // The most that a worker records in a step.
  for (std::vector<Schedule::Entry>& tasks : plan->step.tasks) {
    tasks.push_back({[](const Frame& /*frame*/) {}});
    spans = std::max(spans, tasks.size() + 1);
  }
  const auto burst = static_cast<int>(
      std::clamp<size_t>(kSpansBetweenPauses / (spans * workers), 1, steps));
  Recorder recorder(workers,
                    burst * spans * Recorder::RoomFor(sizeof(SpanStart)));
  for (std::vector<Schedule::Entry>& tasks : plan->step.tasks) {
    int64_t label = 0;
    for (Schedule::Entry& entry : tasks)
      entry.task = Recorded(std::move(entry.task), label++, recorder);
  }

  SpanReader reader(plan->step, visit);
  SM_ASSIGN_OR_RETURN(const auto executor, Executor::Create(std::move(plan)));
  std::vector<float> output(executor->output_size());
  for (int left = steps - 1; left >= 0; --left) {
    const SpanStart start{Now(), kStepLabel};
    const StepResult result = executor->Step(input, absl::MakeSpan(output));
    if (result == StepResult::kWrongSize)
      return Invalid("the input has the wrong size");
    if (result == StepResult::kDeviceError) return executor->device_status();
    recorder.AddSpan(0, start);
    if (result == StepResult::kNotFinite) (void)executor->Reset(0);
    if (left % burst == 0)
      recorder.Drain([&](const Record& record) { reader.Read(record); });
  }
  return absl::OkStatus();
}

}  // namespace sparse_matmul::internal
