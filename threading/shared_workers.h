// What is inside a WorkerPool: seats that threads fill at any time, and whose
// threads one borrower at a time runs jobs on.

#ifndef THREADING_SHARED_WORKERS_H_
#define THREADING_SHARED_WORKERS_H_

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "sparse_matmul/internal/wait.h"
#include "sparse_matmul/threading/worker_pool.h"

namespace sparse_matmul::internal {

// Nothing but the constructor allocates, and only `Serve` and `Run` wait.
class SharedWorkers {
 public:
  using Job = std::function<void(int worker)>;

  // As many as a stream can use.
  static constexpr int kMaxSeats = 1023;

  // Never null: a pool that was moved from has no seats.
  static std::shared_ptr<SharedWorkers> Of(const WorkerPool& pool);

  explicit SharedWorkers(int seats) : seats_(seats), policy_(seats + 1) {}

  // The first empty seat, if there is one. A thread must then serve at it.
  std::optional<int> TakeSeat();

  // Runs jobs as worker `seat + 1` until stopped.
  void Serve(int seat);

  // Sends every thread home, now or when the borrower gives them back.
  void Stop();

  // Whether the caller now has the threads of the first `helpers` seats.
  bool TryBorrow(int helpers);

  // For the borrower. Runs `job` on them and, as worker 0, on the caller, and
  // returns when all have finished.
  void Run(const Job& job, int helpers);
  void GiveBack();

  // Whether a fork has left threads that had seats behind. From then on no seat
  // can be taken, and no thread borrowed.
  bool LostThreads() const;

  int seats() const { return static_cast<int>(seats_.size()); }

  // Counts the teams that may borrow at any moment.
  void AddTeams(int count) { teams_.fetch_add(count); }
  int teams() const { return teams_.load(); }

  void AddMiss() { misses_.fetch_add(1, std::memory_order_relaxed); }
  int64_t misses() const { return misses_.load(std::memory_order_relaxed); }

 private:
  static constexpr unsigned kBorrowed = 1;
  static constexpr unsigned kStopped = 2;
  static constexpr int kNobody = -1;

  // Null makes the threads leave.
  void Begin(const Job* job, int helpers);

  // Each counts the jobs begun at it, so that the unneeded stay asleep.
  std::vector<Counter> seats_;
  SpinPolicy policy_;
  const Job* job_ = nullptr;  // Written only while no seat has a job.
  Counter finished_;

  // Working threads read none of these.
  alignas(kFalseSharingRange) std::atomic<unsigned> state_{0};
  std::atomic<int> taken_{0};
  std::atomic<int> fork_depth_{kNobody};  // Of those who took them.
  std::atomic<int> teams_{0};
  std::atomic<int64_t> misses_{0};
  uint64_t begun_ = 0;  // At all seats together. The borrower's.
};

}  // namespace sparse_matmul::internal

#endif  // THREADING_SHARED_WORKERS_H_
