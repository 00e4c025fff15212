// Seeing inside a stream's workers.

#include "layers/model/run/trace.h"

#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "layers/model/run/executor.h"
#include "tests/layers/model/test_models.h"
#include "tests/support/captured_log.h"
#include "tests/support/status_matchers.h"
#include "tests/support/threads.h"

namespace sparse_matmul::internal {
namespace {

using Kind = TraceSpan::Kind;

std::unique_ptr<Plan> PlanOn(int workers) {
  return std::make_unique<Plan>(std::make_shared<Graph>(RecurrentGraph(48)),
                                PlanOptions{workers, true}, ScalarKernels());
}

// A letter for what a span is, or a node's number.
std::string Code(Activity activity, int node) {
  if (activity == Activity::kCompute) return std::to_string(node) + " ";
  return activity == Activity::kWait ? "W " : "A ";
}

TEST(TraceTest, HasEveryTaskAndWaitOfEveryStepInOrder) {
  csrblocksparse::test::RequireThreads();
  constexpr int kWorkers = 3;
  constexpr int kSteps = 1500;  // The rings are emptied on the way.
  auto plan = PlanOn(kWorkers);
  std::vector<std::vector<std::string>> expected;
  for (const std::vector<Schedule::Entry>& tasks : plan->step.tasks) {
    std::string codes;
    for (const auto& entry : tasks) codes += Code(entry.activity, entry.node);
    EXPECT_THAT(codes, testing::HasSubstr("A "));
    EXPECT_THAT(codes, testing::HasSubstr("W "));
    expected.emplace_back(kSteps, expected.empty()
                                      ? codes + "nothing join step "
                                      : "idle " + codes + "nothing ");
    if (expected.size() > 1) expected.back()[0] = codes + "nothing ";
  }

  std::vector<std::vector<std::string>> seen(kWorkers,
                                             std::vector<std::string>(kSteps));
  std::vector<std::chrono::nanoseconds> ends(kWorkers);
  const auto note = [&](const TraceSpan& span) {
    constexpr const char* kNames[] = {"", "nothing ", "idle ", "join ",
                                      "step "};
    seen.at(span.worker).at(span.step) +=
        span.kind == Kind::kTask ? Code(span.activity, span.node)
                                 : kNames[static_cast<int>(span.kind)];
    EXPECT_LE(span.start, span.end);
    if (span.kind == Kind::kStep) return;
    EXPECT_LE(std::exchange(ends[span.worker], span.end), span.start);
  };
  EXPECT_THAT(TraceSteps(std::move(plan), RandomFloats(7, 0), kSteps, note),
              IsOk());
  EXPECT_EQ(seen, expected);
}

TEST(TraceTest, RefusesNoStepsAndTheWrongInput) {
  csrblocksparse::test::RequireThreads();
  const auto ignore = [](const TraceSpan& /*span*/) {};
  EXPECT_THAT(TraceSteps(PlanOn(1), RandomFloats(7, 0), 0, ignore),
              FailsWith("at least one step"));
  EXPECT_THAT(TraceSteps(PlanOn(2), RandomFloats(8, 0), 1, ignore),
              FailsWith("wrong size"));
}

TEST(TraceTest, ATaskMayPrintOnAStreamsOwnWorkersOrAPools) {
  csrblocksparse::test::RequireThreads();
  const std::shared_ptr<Plan> plan = PlanOn(2);
  for (std::vector<Schedule::Entry>& tasks : plan->step.tasks) {
    tasks.push_back({[](const Frame& frame) {
      DebugPrint("worker {}: x[0] == {}", frame.worker,
                 *frame[{Space::kInput, 0}]);
    }});
  }
  const WorkerPool pool = WorkerPool::Start({WorkerPlacement()}).value();
  for (const WorkerPool* lender :
       {&pool, static_cast<const WorkerPool*>(nullptr)}) {
    const auto executor = Executor::Create(plan, 1, lender).value();
    std::vector<float> output(5);
    CapturedLog log;
    EXPECT_EQ(executor->Step(std::vector<float>(7, 42), absl::MakeSpan(output)),
              StepResult::kOk);
    EXPECT_THAT(log.Lines(),
                testing::UnorderedElementsAre("worker 0: x[0] == 42.0",
                                              "worker 1: x[0] == 42.0"));
  }
}

}  // namespace
}  // namespace sparse_matmul::internal
