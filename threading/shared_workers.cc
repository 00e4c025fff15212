#include "threading/shared_workers.h"

#include "numerics/platform/platform.h"

namespace sparse_matmul::internal {

std::optional<int> SharedWorkers::TakeSeat() {
  if (LostThreads()) return std::nullopt;
  fork_depth_.store(ForkDepth());
  for (int seat = taken_.load(); seat < seats();) {
    if (taken_.compare_exchange_weak(seat, seat + 1)) return seat;
  }
  return std::nullopt;
}

void SharedWorkers::Serve(int seat) {
  for (uint64_t run = 1;; ++run) {
    seats_[seat].WaitFor(run, policy_);
    if (job_ == nullptr) return;
    (*job_)(seat + 1);
    finished_.Increment();
    finished_.Wake(policy_);
  }
}

// Whoever leaves the state at kStopped alone dismisses the threads, and that
// happens once. Empty seats are told too, for the threads that come late.
void SharedWorkers::Stop() {
  if (state_.fetch_or(kStopped) == 0) Begin(nullptr, seats());
}

void SharedWorkers::GiveBack() {
  if (state_.fetch_sub(kBorrowed) != kBorrowed) Begin(nullptr, seats());
}

bool SharedWorkers::TryBorrow(int helpers) {
  unsigned idle = 0;
  return taken_.load() >= helpers && !LostThreads() &&
         state_.compare_exchange_strong(idle, kBorrowed);
}

bool SharedWorkers::LostThreads() const {
  const int depth = fork_depth_.load();
  return depth != kNobody && depth != ForkDepth();
}

void SharedWorkers::Run(const Job& job, int helpers) {
  Begin(&job, helpers);
  job(0);
  begun_ += helpers;
  finished_.WaitFor(begun_, policy_);
}

void SharedWorkers::Begin(const Job* job, int helpers) {
  // Writing the same pointer again would take its cache line from the workers.
  if (job_ != job) job_ = job;
  for (int seat = 0; seat < helpers; ++seat) {
    seats_[seat].Increment();
    seats_[seat].Wake(policy_);
  }
}

}  // namespace sparse_matmul::internal
