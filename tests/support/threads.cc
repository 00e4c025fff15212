#include "tests/support/threads.h"

#include <chrono>
#include <utility>
#include <vector>

#include "gtest/gtest.h"
#include "numerics/platform/platform.h"

namespace csrblocksparse::test {
namespace {

using Clock = std::chrono::steady_clock;

// Polls until `condition` has held several times running. A thread may also
// sleep for a moment on its way to a wait, in the allocator for instance.
bool Settles(const std::function<bool()>& condition) {
  constexpr int kTimesRunning = 5;
  const Clock::time_point deadline = Clock::now() + std::chrono::seconds(30);
  for (int times = 0; Clock::now() < deadline;) {
    times = condition() ? times + 1 : 0;
    if (times == kTimesRunning) return true;
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  return false;
}

}  // namespace

void RequireThreads() {
  if (sparse_matmul::internal::kHasThreads) return;
  constexpr char kReason[] = "This build has no threads";
  [&] { GTEST_SKIP() << kReason; }();
  throw testing::AssertionException(
      {testing::TestPartResult::kSkip, __FILE__, __LINE__, kReason});
}

void RunOnThreads(int count, const std::function<void(int tid)>& body) {
  if (count == 1) return body(0);
  RequireThreads();
  std::vector<std::thread> threads;
  threads.reserve(count);
  for (int tid = 0; tid < count; ++tid) threads.emplace_back(body, tid);
  for (std::thread& thread : threads) thread.join();
}

void RandomDelay(Random& random) {
  const int draw = random.Between(0, 255);
  if (draw == 0) {
    std::this_thread::sleep_for(std::chrono::microseconds(200));
  } else if (draw < 32) {
    const Clock::time_point end =
        Clock::now() + std::chrono::nanoseconds(100 * draw);
    while (Clock::now() < end) {
    }
  }
}

bool FallsAsleep(int thread_id) {
  return Settles([&] { return IsAsleep(thread_id); });
}

BackgroundCall::BackgroundCall(std::function<void()> call) {
  RequireThreads();
  thread_ = std::thread([this, call = std::move(call)] {
    thread_id_ = ThisThreadId();
    call();
    returned_ = true;
  });
}

bool BackgroundCall::Sleeps() const {
  return Settles([&] { return returned_ || IsAsleep(thread_id_); }) &&
         !returned_;
}

ScopedOneCpu::ScopedOneCpu(int index)
    : before_(sparse_matmul::internal::CpusOfThisThread()) {
  sparse_matmul::internal::CpuSet one{};
  for (size_t cpu = 0; cpu < 64 * one.size(); ++cpu) {
    const uint64_t bit = uint64_t{1} << cpu % 64;
    if ((before_[cpu / 64] & bit) != 0 && index-- == 0) one[cpu / 64] = bit;
  }
  EXPECT_TRUE(Confine(one));
}

ScopedOneCpu::~ScopedOneCpu() { EXPECT_TRUE(Confine(before_)); }

}  // namespace csrblocksparse::test
