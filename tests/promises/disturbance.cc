#include "tests/promises/disturbance.h"

#include <unistd.h>

#include <cerrno>
#include <chrono>
#include <csignal>
#include <filesystem>
#include <random>
#include <string>
#include <vector>

#include "sparse_matmul/internal/wait.h"

namespace sparse_matmul::internal {
namespace {

using Clock = std::chrono::steady_clock;
using std::chrono::microseconds;

std::atomic<int64_t> stall_count{0};

void Stall(int /*signal*/) {
  const int saved_errno = errno;
  // Relaxed, so that it orders nothing and hides no race.
  const int64_t count = stall_count.fetch_add(1, std::memory_order_relaxed);
  const auto delay = count % 16 == 0 ? 2 * kSpinTime : microseconds(count % 7);
  for (const auto end = Clock::now() + delay; Clock::now() < end;) {
  }
  errno = saved_errno;
}

// A thread of an emulator's own would be listed too, but blocks all signals.
std::vector<int> ThreadsOfThisProcess() {
  std::vector<int> threads;
  for (const auto& task :
       std::filesystem::directory_iterator("/proc/self/task")) {
    threads.push_back(std::stoi(task.path().filename()));
  }
  return threads;
}

}  // namespace

Disturbance::Disturbance() {
  // The handler stays, since a signal may still be on its way at the end.
  std::signal(SIGUSR1, Stall);
  staller_ = std::thread([this] { SendStalls(); });
  load_ = std::thread([this] { MakeLoad(); });
}

Disturbance::~Disturbance() {
  stopping_ = true;
  staller_.join();
  load_.join();
}

int64_t Disturbance::stalls() { return stall_count; }

void Disturbance::SendStalls() const {
  std::minstd_rand random(1);
  while (!stopping_) {
    const std::vector<int> threads = ThreadsOfThisProcess();
    for (int i = 0; i < 32; ++i) {
      tgkill(getpid(), threads[random() % threads.size()], SIGUSR1);
      std::this_thread::sleep_for(microseconds(random() % 200));
    }
  }
}

void Disturbance::MakeLoad() const {
  std::minstd_rand random(2);
  // Larger than a core's own caches, which it so empties.
  std::vector<uint8_t> memory(size_t{1} << 23);
  while (!stopping_) {
    const auto end = Clock::now() + microseconds(random() % 2000);
    while (Clock::now() < end) ++memory[random() % memory.size()];
    std::this_thread::sleep_for(microseconds(random() % 16000));
  }
}

}  // namespace sparse_matmul::internal
