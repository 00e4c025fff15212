// What DebugLog does if it cannot allocate.

#include <cstdint>
#include <string>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "gtest/gtest.h"
#include "sparse_matmul/threading/debug_print.h"
#include "tests/support/allocation_counter.h"

namespace sparse_matmul::test {
namespace {

using csrblocksparse::test::AllocationsOnThisThread;
using csrblocksparse::test::FailAllocationOnThisThread;

TEST(DebugAllocationTest, RunningOutOfMemoryIsAStatusAndTheNextLogWorks) {
  std::string printed;
  DebugOptions options;
  options.sink = [&](const DebugLine& line) {
    printed.assign(line.text.data(), line.text.size());
  };
  options.threads = 3;

  int64_t refusals = 0;
  while (true) {
    FailAllocationOnThisThread(AllocationsOnThisThread() + refusals + 1);
    const absl::StatusOr<DebugLog> log = DebugLog::Start(options);
    FailAllocationOnThisThread(0);
    DebugPrint("after {}", refusals);
    if (log.ok()) break;
    ASSERT_TRUE(absl::IsResourceExhausted(log.status())) << log.status();
    ++refusals;
  }
  EXPECT_GT(refusals, options.threads);  // Each ring is one allocation.
  EXPECT_EQ(printed, "after " + std::to_string(refusals));
}

}  // namespace
}  // namespace sparse_matmul::test
