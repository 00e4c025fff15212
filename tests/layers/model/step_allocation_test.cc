#include <memory>
#include <utility>
#include <vector>

#include "gtest/gtest.h"
#include "layers/model/executor.h"
#include "layers/model/plan.h"
#include "sparse_matmul/model.h"
#include "tests/layers/model/test_models.h"
#include "tests/support/allocation_counter.h"

namespace sparse_matmul::internal {
namespace {

using csrblocksparse::test::AllocationsOnThisThread;

TEST(StepAllocationTest, NoCallOnAStreamAllocatesNotEvenTheFirst) {
  for (unsigned seed = 0; seed < 8; ++seed) {
    const Model model =
        LoadAs(RandomGraph(seed),
               seed % 2 == 0 ? ElementType::kFixed16 : ElementType::kFloat32);
    const size_t in = model.input_size();
    const size_t out = model.output_size();
    const std::vector<float> inputs = RandomFloats(9 * in, seed);
    std::vector<float> outputs(9 * out);
    std::vector<float> state(model.state_size());
    Stream stream = model.NewStream({seed < 4 ? 1 : 3, true}).value();

    const int64_t before = AllocationsOnThisThread();
    const StepResult results[] = {
        stream.Step({inputs.data(), in}, {outputs.data(), out}),
        stream.Run({inputs.data(), 2 * in}, {outputs.data(), 2 * out}),
        stream.SaveState(absl::MakeSpan(state)),
        stream.Run(inputs, absl::MakeSpan(outputs)),
        stream.RestoreState(state)};
    const StepResult refused = stream.Step({}, {});
    stream.Reset();
    EXPECT_EQ(AllocationsOnThisThread(), before);
    for (const StepResult result : results) EXPECT_EQ(result, StepResult::kOk);
    EXPECT_EQ(refused, StepResult::kWrongSize);
  }
}

TEST(StepAllocationTest, NoWorkerAllocates) {
  constexpr int kWorkers = 3;
  const auto plan =
      std::make_shared<Plan>(std::make_shared<Graph>(RecurrentGraph(24)),
                             PlanOptions{kWorkers, true}, ActiveKernelsOrDie());
  std::vector<int64_t> allocations(kWorkers, -1);
  for (auto& tasks : plan->step.tasks) {
    tasks.insert(tasks.begin(), {[&](const Frame& frame) {
                   allocations[frame.worker] = -AllocationsOnThisThread();
                 }});
    tasks.push_back({[&](const Frame& frame) {
      allocations[frame.worker] += AllocationsOnThisThread();
    }});
  }
  std::vector<float> output(5);
  ASSERT_EQ(Executor::Create(plan).value()->Step(RandomFloats(7, 0),
                                                 absl::MakeSpan(output)),
            StepResult::kOk);
  EXPECT_EQ(allocations, std::vector<int64_t>(kWorkers, 0));
}

}  // namespace
}  // namespace sparse_matmul::internal
