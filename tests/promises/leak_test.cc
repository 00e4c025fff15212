#include <malloc.h>

#include <chrono>
#include <cstdint>
#include <fstream>
#include <string>
#include <thread>
#include <vector>

#include "gtest/gtest.h"
#include "sparse_matmul/model.h"
#include "tests/layers/model/test_models.h"

namespace sparse_matmul::internal {
namespace {

// A number from the kernel's report on this process.
int64_t ProcessStatus(const std::string& field) {
  std::ifstream status("/proc/self/status");
  for (std::string word; status >> word && word != field;) {
  }
  int64_t number = 0;
  EXPECT_TRUE(status >> number) << field;
  return number;
}

TEST(LeakTest, TenThousandStreamsLeaveNoMemoryOrThreads) {
  const Model model = LoadAs(RecurrentGraph(8), ElementType::kFixed16);
  const std::vector<float> input = RandomFloats(model.input_size(), 0);
  std::vector<float> output(model.output_size());
  // Half are destroyed at once, while their workers may still be starting.
  const auto churn = [&](int streams) {
    for (int i = 0; i < streams; ++i) {
      Stream stream = model.NewStream({1 + i % 3, true}).value();
      if (i % 2 == 0) continue;
      ASSERT_EQ(stream.Step(input, absl::MakeSpan(output)), StepResult::kOk);
    }
  };
  const int64_t threads = ProcessStatus("Threads:");
  churn(100);  // The C library keeps some stacks and freed blocks.
  const size_t heap = mallinfo2().uordblks;
  const int64_t kilobytes = ProcessStatus("VmSize:");

  churn(10'000);

  // The smallest block, lost by one stream in three, would be 100 kB.
  EXPECT_LT(mallinfo2().uordblks, heap + 50'000);
  // Room for new arenas, but not for a hundred stacks.
  EXPECT_LT(ProcessStatus("VmSize:"), kilobytes + 500'000);
  // The kernel counts a thread for a moment after it has been joined.
  for (int i = 0; i < 3000 && ProcessStatus("Threads:") != threads; ++i) {
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
  EXPECT_EQ(ProcessStatus("Threads:"), threads);
}

}  // namespace
}  // namespace sparse_matmul::internal
