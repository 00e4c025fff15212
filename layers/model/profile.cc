#include "layers/model/profile.h"

#include <algorithm>
#include <chrono>
#include <memory>
#include <numeric>
#include <utility>

#include "layers/errors.h"
#include "layers/model/executor.h"
#include "layers/model/plan.h"
#include "layers/status_macros.h"

namespace sparse_matmul::internal {
namespace {

using Clock = std::chrono::steady_clock;

double Median(std::vector<double>& samples) {
  const auto middle =
      samples.begin() + static_cast<ptrdiff_t>(samples.size() / 2);
  std::nth_element(samples.begin(), middle, samples.end());
  return *middle;
}

Task Timed(Task task, std::vector<double>& samples) {
  return [task = std::move(task), &samples](const Frame& frame) {
    const Clock::time_point start = Clock::now();
    task(frame);
    const Clock::duration time = Clock::now() - start;
    samples.push_back(std::chrono::duration<double, std::nano>(time).count());
  };
}

}  // namespace

absl::StatusOr<std::vector<double>> ProfileNodes(const Graph& graph,
                                                 absl::Span<const float> input,
                                                 int steps) {
  if (steps < 1) return Invalid("a profile needs at least one step");
  SM_ASSIGN_OR_RETURN(const KernelTable* kernels, ActiveKernels());
  // The plan borrows the graph.
  const auto plan = std::make_shared<Plan>(
      std::shared_ptr<const Graph>(std::shared_ptr<void>(), &graph),
      PlanOptions{1, false, /*lone_stream=*/false}, *kernels);

  std::vector<Schedule::Entry>& tasks = plan->step.tasks[0];
  tasks.push_back({[](const Frame& /*frame*/) {}});  // Times the clock itself.
  std::vector<std::vector<double>> samples(tasks.size());
  for (size_t i = 0; i < tasks.size(); ++i)
    tasks[i].task = Timed(std::move(tasks[i].task), samples[i]);

  SM_ASSIGN_OR_RETURN(const auto executor, Executor::Create(plan));
  std::vector<float> output(executor->output_size());
  for (int step = 0; step < steps; ++step) {
    const StepResult result = executor->Step(input, absl::MakeSpan(output));
    if (result == StepResult::kWrongSize)
      return Invalid("the input has the wrong size");
    if (result == StepResult::kNotFinite) (void)executor->Reset(0);
  }

  const double overhead = Median(samples.back());
  std::vector<double> shares(graph.nodes.size());
  for (size_t i = 0; i < tasks.size(); ++i) {
    // No task takes less than a nanosecond, whatever a coarse clock says.
    if (tasks[i].node != kNone)
      shares[tasks[i].node] += std::max(Median(samples[i]) - overhead, 1.0);
  }
  const double total = std::accumulate(shares.begin(), shares.end(), 0.0);
  for (double& share : shares) share = share > 0 ? share / total : 0;
  return shares;
}

}  // namespace sparse_matmul::internal
