#include "layers/model/run/profile.h"

#include <algorithm>
#include <chrono>
#include <memory>
#include <numeric>
#include <utility>

#include "layers/model/plan/plan.h"
#include "layers/model/run/trace.h"
#include "numerics/platform/status_macros.h"

namespace sparse_matmul::internal {
namespace {

using Microseconds = std::chrono::duration<double, std::micro>;

double Median(std::vector<double>& samples) {
  const auto middle =
      samples.begin() + static_cast<ptrdiff_t>(samples.size() / 2);
  std::nth_element(samples.begin(), middle, samples.end());
  return *middle;
}

struct NodeTime {
  int node;
  double us;
};

// For each worker, the median time of each task that does a node's work.
absl::StatusOr<std::vector<std::vector<NodeTime>>> TimeTasks(
    std::unique_ptr<Plan> plan, absl::Span<const float> input, int steps) {
  struct Samples {
    int node = kNone;
    std::vector<double> us;
  };
  // By worker and task, of which the last does nothing.
  std::vector<std::vector<Samples>> samples;
  for (const std::vector<Schedule::Entry>& tasks : plan->step.tasks)
    samples.emplace_back(tasks.size() + 1);
  const auto add_sample = [&](const TraceSpan& span) {
    if (span.task == kNone) return;
    Samples& task = samples[span.worker][span.task];
    task.node = span.node;
    task.us.push_back(Microseconds(span.end - span.start).count());
  };
  SM_RETURN_IF_ERROR(TraceSteps(std::move(plan), input, steps, add_sample));

  // No task takes less, whatever a coarse clock says.
  constexpr double kLeastUs = 1e-3;
  std::vector<std::vector<NodeTime>> times(samples.size());
  for (size_t worker = 0; worker < samples.size(); ++worker) {
    const double overhead = Median(samples[worker].back().us);
    for (auto& [node, us] : samples[worker]) {
      if (node != kNone)
        times[worker].push_back(
            {node, std::max(Median(us) - overhead, kLeastUs)});
    }
  }
  return times;
}

}  // namespace

absl::StatusOr<std::vector<double>> ProfileNodes(const Graph& graph,
                                                 absl::Span<const float> input,
                                                 int steps, Device device) {
  SM_ASSIGN_OR_RETURN(const KernelTable* kernels, ActiveKernels());
  PlanOptions options{1, false, /*lone_stream=*/false};
  SM_ASSIGN_OR_RETURN(options.gpu, GpuFor(graph, device));
  auto plan = std::make_unique<Plan>(Borrow(graph), options, *kernels);
  SM_ASSIGN_OR_RETURN(const auto times,
                      TimeTasks(std::move(plan), input, steps));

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
