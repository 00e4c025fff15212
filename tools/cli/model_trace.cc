#include "tools/cli/model_trace.h"

#include <algorithm>
#include <cstddef>
#include <memory>
#include <string>
#include <utility>

#include "absl/strings/str_cat.h"
#include "layers/model/plan/offload.h"
#include "layers/model/plan/plan.h"
#include "layers/model/run/trace.h"
#include "numerics/kernels/kernel_table.h"
#include "numerics/platform/status_macros.h"
#include "tools/cli/report.h"

namespace sparse_matmul::internal {
namespace {

constexpr int kMostSteps = 100;
constexpr size_t kMostTasks = 20'000;  // Unless one step has more.

// Long enough for the scheduler to spread the workers out.
constexpr double kWarmUpUs = 100'000;
constexpr double kMostWarmUpSteps = 20'000;

int StepsToKeep(const Plan& plan, const StreamTiming& timing) {
  size_t tasks = 0;
  for (const std::vector<Schedule::Entry>& own : plan.step.tasks)
    tasks += own.size() + 1;
  return static_cast<int>(std::clamp<size_t>(
      kMostTasks / tasks, 1, std::min(kMostSteps, timing.profile_steps)));
}

ChromeSpan Named(const TraceSpan& span, const Graph& graph, int first_step) {
  const auto as = [&](std::string name, const char* category) {
    return ChromeSpan{std::move(name), category, span.worker, span.start,
                      span.end};
  };
  if (span.kind == TraceSpan::Kind::kStep)
    return as(absl::StrCat("step ", span.step - first_step), "step");
  if (span.kind == TraceSpan::Kind::kIdle)
    return as("wait for the step", "wait");
  if (span.kind == TraceSpan::Kind::kJoin)
    return as("wait for the end", "wait");
  if (span.activity == Activity::kWait) return as("wait for rows", "wait");
  if (span.activity == Activity::kAnnounce) return as("announce", "announce");
  if (span.node == kNone) return as("copy", "compute");
  ChromeSpan layer = as(graph.nodes[span.node].name, "compute");
  layer.operation = NameOf(graph.nodes[span.node].operation);
  return layer;
}

}  // namespace

absl::StatusOr<std::vector<ChromeSpan>> TraceModel(const Graph& graph,
                                                   const StreamOptions& options,
                                                   const StreamTiming& timing) {
  SM_ASSIGN_OR_RETURN(const KernelTable* kernels, ActiveKernels());
  PlanOptions plan_options{timing.threads, options.exact_threads};
  SM_ASSIGN_OR_RETURN(plan_options.gpu, GpuFor(graph, options.device));
  auto plan = std::make_unique<Plan>(Borrow(graph), plan_options, *kernels);
  const auto warm_up = static_cast<int>(
      std::clamp(kWarmUpUs / timing.times.median_us, 1.0, kMostWarmUpSteps));
  const int steps = warm_up + StepsToKeep(*plan, timing);
  std::vector<ChromeSpan> spans;
  const auto keep = [&](const TraceSpan& span) {
    if (span.step >= warm_up && span.kind != TraceSpan::Kind::kNothing)
      spans.push_back(Named(span, graph, warm_up));
  };
  SM_RETURN_IF_ERROR(TraceSteps(std::move(plan), timing.input, steps, keep));
  return spans;
}

}  // namespace sparse_matmul::internal
