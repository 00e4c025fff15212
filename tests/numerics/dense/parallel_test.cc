#include "numerics/dense/parallel.h"

#include <cfenv>
#include <chrono>
#include <set>
#include <string>
#include <thread>
#include <vector>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "oneapi/tbb/global_control.h"
#include "oneapi/tbb/task_arena.h"
#include "tests/support/status_matchers.h"

namespace sparse_matmul::internal {
namespace {

using ::testing::Each;

// Long enough for other threads to wake and take a share.
absl::Status Linger() {
  std::this_thread::sleep_for(std::chrono::milliseconds(1));
  return absl::OkStatus();
}

TEST(ParallelForTest, RunsEveryJobOnceAndReturnsTheLowestError) {
  std::vector<int> runs(100);
  const auto outer = [&](int i) {
    return ParallelFor(10, [&](int j) {
      const int job = 10 * i + j;
      ++runs[job];
      return job < 37 ? absl::OkStatus()
                      : absl::UnknownError(std::to_string(job));
    });
  };
  EXPECT_THAT(ParallelFor(10, outer), FailsWith("37"));
  EXPECT_THAT(runs, Each(1));
}

TEST(ParallelForTest, KeepsToItsThreads) {
  const tbb::global_control allow(tbb::global_control::max_allowed_parallelism,
                                  6);
  for (const int threads : {1, 2}) {
    std::vector<std::thread::id> ids(30);
    const auto job = [&](int i) {
      ids[i] = std::this_thread::get_id();
      return Linger();
    };
    tbb::task_arena(6).execute(
        [&] { EXPECT_THAT(ParallelFor(ids.size(), job, threads), IsOk()); });
    EXPECT_LE(std::set(ids.begin(), ids.end()).size(), threads);
  }
}

TEST(ParallelForTest, JobsRunInTheCallersFloatingPointMode) {
  std::vector<int> modes(30);
  const auto job = [&](int i) {
    modes[i] = std::fegetround();
    return Linger();
  };
  for (const int mode : {FE_TONEAREST, FE_UPWARD, FE_TONEAREST}) {
    std::fesetround(mode);
    EXPECT_THAT(ParallelFor(modes.size(), job), IsOk());
    EXPECT_THAT(modes, Each(mode));
  }
}

}  // namespace
}  // namespace sparse_matmul::internal
