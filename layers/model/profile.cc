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
    samples.push_back(std::chrono::duration<double, std::micro>(time).count());
  };
}

struct NodeTime {
  int node;
  double us;
};

// For each worker, the median time of each task that does a node's work.
absl::StatusOr<std::vector<std::vector<NodeTime>>> TimeTasks(
    const std::shared_ptr<Plan>& plan, absl::Span<const float> input,
    int steps) {
  if (steps < 1) return Invalid("a profile needs at least one step");
  const int workers = plan->model.workers;
  std::vector<std::vector<std::vector<double>>> samples(workers);
  for (int worker = 0; worker < workers; ++worker) {
    std::vector<Schedule::Entry>& tasks = plan->step.tasks[worker];
    tasks.push_back({[](const Frame& /*frame*/) {}});  // Times the clock.
    samples[worker].resize(tasks.size());
    for (size_t i = 0; i < tasks.size(); ++i)
      tasks[i].task = Timed(std::move(tasks[i].task), samples[worker][i]);
  }

  SM_ASSIGN_OR_RETURN(const auto executor, Executor::Create(plan));
  std::vector<float> output(executor->output_size());
  for (int step = 0; step < steps; ++step) {
    const StepResult result = executor->Step(input, absl::MakeSpan(output));
    if (result == StepResult::kWrongSize)
      return Invalid("the input has the wrong size");
    if (result == StepResult::kNotFinite) (void)executor->Reset(0);
  }

  // No task takes less, whatever a coarse clock says.
  constexpr double kLeastUs = 1e-3;
  std::vector<std::vector<NodeTime>> times(workers);
  for (int worker = 0; worker < workers; ++worker) {
    const std::vector<Schedule::Entry>& tasks = plan->step.tasks[worker];
    const double overhead = Median(samples[worker].back());
    for (size_t i = 0; i < tasks.size(); ++i) {
      if (tasks[i].node == kNone) continue;
      times[worker].push_back(
          {tasks[i].node,
           std::max(Median(samples[worker][i]) - overhead, kLeastUs)});
    }
  }
  return times;
}

}  // namespace

absl::StatusOr<std::vector<double>> ProfileNodes(const Graph& graph,
                                                 absl::Span<const float> input,
                                                 int steps) {
  SM_ASSIGN_OR_RETURN(const KernelTable* kernels, ActiveKernels());
  const auto plan = std::make_shared<Plan>(
      Borrow(graph),
      PlanOptions{1, false, /*lone_stream=*/false}, *kernels);
  SM_ASSIGN_OR_RETURN(const auto times, TimeTasks(plan, input, steps));

  std::vector<double> shares(graph.nodes.size());
  for (const auto [node, us] : times[0]) shares[node] += us;
  const double total = std::accumulate(shares.begin(), shares.end(), 0.0);
  for (double& share : shares) share = share > 0 ? share / total : 0;
  return shares;
}

absl::StatusOr<std::vector<double>> ProfileWorkers(
    std::unique_ptr<Plan> plan, absl::Span<const float> input, int steps) {
  SM_ASSIGN_OR_RETURN(const auto times,
                      TimeTasks(std::move(plan), input, steps));
  std::vector<double> busy(times.size());
  for (size_t worker = 0; worker < times.size(); ++worker) {
    for (const NodeTime& time : times[worker]) busy[worker] += time.us;
  }
  return busy;
}

}  // namespace sparse_matmul::internal
