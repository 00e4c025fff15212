#include "layers/model/executor.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <utility>

#include "absl/memory/memory.h"
#include "layers/status_macros.h"
#include "numerics/cpu_features.h"

namespace sparse_matmul::internal {
namespace {

size_t TotalSize(const Graph& graph, const std::vector<Port>& ports) {
  size_t total = 0;
  for (const Port& port : ports) total += graph.value_sizes[port.value];
  return total;
}

}  // namespace

absl::StatusOr<std::unique_ptr<Executor>> Executor::Create(
    std::shared_ptr<const Plan> plan) {
  auto executor = absl::WrapUnique(new Executor(std::move(plan)));
  SM_ASSIGN_OR_RETURN(executor->team_,
                      WorkerTeam::Start(executor->threads(),
                                        [self = executor.get()](int worker) {
                                          if (worker == 0)
                                            return self->RunTasks(worker);
                                          const ScopedFloatMode mode;
                                          self->RunTasks(worker);
                                        }));
  return executor;
}

Executor::Executor(std::shared_ptr<const Plan> plan)
    : plan_(std::move(plan)),
      input_size_(TotalSize(*plan_->graph, plan_->graph->inputs)),
      output_size_(TotalSize(*plan_->graph, plan_->graph->outputs)),
      shared_(plan_->shared_floats),
      workers_(plan_->workers()),
      lock_(plan_->workers()) {
  for (int i = 0; i < threads(); ++i) {
    Worker& worker = workers_[i];
    worker.floats.resize(plan_->private_floats);
    worker.quantized.resize(plan_->quantized_size);
    worker.frame = {{nullptr, const_cast<float*>(plan_->constants.data()),
                     shared_.data(), worker.floats.data()},
                    worker.quantized.data(),
                    &lock_,
                    i};
  }
  Reset();
}

StepResult Executor::Run(absl::Span<const float> inputs,
                         absl::Span<float> outputs, size_t steps) {
  if (inputs.size() != steps * input_size_ ||
      outputs.size() != steps * output_size_) {
    return StepResult::kWrongSize;
  }
  const ScopedFloatMode mode;
  bool finite = true;
  for (size_t step = 0; step < steps; ++step) {
    finite &= Step(&inputs[step * input_size_], &outputs[step * output_size_]);
  }
  return finite ? StepResult::kOk : StepResult::kNotFinite;
}

bool Executor::Step(const float* input, float* output) {
  const bool finite_input = IsFinite(input, input_size_);
  // Writing the same pointer again would take its cache line from the workers.
  if (input_ != input) input_ = input;
  team_->Run();

  const Worker& first = workers_[0];
  float* to = output;
  for (const Placed& from : plan_->outputs) {
    std::memmove(to, first.frame[from.at], from.size * sizeof(float));
    to += from.size;
  }
  return finite_input && IsFinite(output, output_size_) &&
         IsFinite(first.floats.data(), plan_->initial_state.size());
}

void Executor::Reset() { SetState(plan_->initial_state); }

StepResult Executor::SaveState(absl::Span<float> state) const {
  if (state.size() != plan_->initial_state.size())
    return StepResult::kWrongSize;
  std::copy_n(workers_[0].floats.begin(), state.size(), state.begin());
  return IsFinite(state.data(), state.size()) ? StepResult::kOk
                                              : StepResult::kNotFinite;
}

StepResult Executor::RestoreState(absl::Span<const float> state) {
  if (state.size() != plan_->initial_state.size())
    return StepResult::kWrongSize;
  if (!IsFinite(state.data(), state.size())) return StepResult::kNotFinite;
  SetState(state);
  return StepResult::kOk;
}

void Executor::SetState(absl::Span<const float> state) {
  for (Worker& worker : workers_)
    std::copy(state.begin(), state.end(), worker.floats.begin());
}

void Executor::RunTasks(int worker) {
  Frame& frame = workers_[worker].frame;
  // No task writes to this space.
  frame.start(Space::kInput) = const_cast<float*>(input_);
  if (plan_->alternate_sweeps) frame.sweep = Reversed(frame.sweep);
  for (const Plan::Entry& entry : plan_->tasks[worker]) entry.task(frame);
}

bool Executor::IsFinite(const float* values, size_t count) const {
  return std::isfinite(
      plan_->kernels->max_magnitude(values, static_cast<int>(count)));
}

}  // namespace sparse_matmul::internal
