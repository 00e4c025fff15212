#include "tests/support/threads.h"

#include <unistd.h>

#include <chrono>
#include <fstream>
#include <string>
#include <utility>
#include <vector>

#include "gtest/gtest.h"

namespace csrblocksparse::test {
namespace {

using Clock = std::chrono::steady_clock;

bool IsAsleep(int thread_id) {
  std::string stat;  // "id (name) state ..."
  std::getline(
      std::ifstream("/proc/self/task/" + std::to_string(thread_id) + "/stat"),
      stat);
  return stat.find(") S ") != std::string::npos;
}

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

void RunOnThreads(int count, const std::function<void(int tid)>& body) {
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

int ThisThreadId() { return gettid(); }

bool FallsAsleep(int thread_id) {
  return Settles([&] { return IsAsleep(thread_id); });
}

BackgroundCall::BackgroundCall(std::function<void()> call)
    : thread_([this, call = std::move(call)] {
        thread_id_ = ThisThreadId();
        call();
        returned_ = true;
      }) {}

bool BackgroundCall::Sleeps() const {
  return Settles([&] { return returned_ || IsAsleep(thread_id_); }) &&
         !returned_;
}

ScopedOneCpu::ScopedOneCpu(int index) {
  EXPECT_EQ(sched_getaffinity(0, sizeof(before_), &before_), 0);
  cpu_set_t one{};
  for (int cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
    if (CPU_ISSET(cpu, &before_) && index-- == 0) CPU_SET(cpu, &one);
  }
  EXPECT_EQ(sched_setaffinity(0, sizeof(one), &one), 0);
}

ScopedOneCpu::~ScopedOneCpu() {
  EXPECT_EQ(sched_setaffinity(0, sizeof(before_), &before_), 0);
}

}  // namespace csrblocksparse::test
