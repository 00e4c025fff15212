// Threads that are started once and then run one job, in lock step, many times.

#ifndef THREADING_WORKER_TEAM_H_
#define THREADING_WORKER_TEAM_H_

#include <atomic>
#include <cstdint>
#include <memory>
#include <thread>
#include <vector>

#include "absl/status/statusor.h"
#include "sparse_matmul/internal/wait.h"
#include "sparse_matmul/threading/worker_pool.h"
#include "threading/shared_workers.h"

namespace sparse_matmul::internal {

class WorkerTeam {
 public:
  using Job = SharedWorkers::Job;

  // Holds a team's workers for some runs, if they are to be had without
  // waiting. Threads that the team started are, unless a fork has left them
  // behind.
  class Turn {
   public:
    explicit Turn(WorkerTeam& team);
    Turn(const Turn&) = delete;
    Turn& operator=(const Turn&) = delete;
    ~Turn();

    bool has_workers() const { return has_workers_; }

   private:
    SharedWorkers* const pool_;
    const bool has_workers_;
  };

  // Starts `workers - 1` threads, which sleep when no run follows shortly. With
  // a `pool`, it starts none and borrows that many.
  static absl::StatusOr<std::unique_ptr<WorkerTeam>> Start(
      int workers, Job job, const WorkerPool* pool = nullptr);

  WorkerTeam(const WorkerTeam&) = delete;
  WorkerTeam& operator=(const WorkerTeam&) = delete;
  ~WorkerTeam();

  // Runs the job on all workers at once, with the caller as worker 0, and
  // returns when all have finished. It must be in a turn that has
  // workers.
  void Run();

  // Runs another job once in the same way, outside any turn. Returns false if
  // that would take a pool's workers from a team that may need them, or if they
  // are not to be had. That is not a miss.
  bool TryRunInstead(Job job);

 private:
  WorkerTeam(int workers, Job job);

  void Serve(int worker);
  bool LostThreads() const;

  Counter started_;
  Counter finished_;
  SpinPolicy policy_;
  std::atomic<bool> stopping_{false};
  Job job_;  // Changes only between runs.
  const int helpers_;
  const int fork_depth_;
  std::shared_ptr<SharedWorkers> pool_;
  std::vector<std::thread> threads_;
};

}  // namespace sparse_matmul::internal

#endif  // THREADING_WORKER_TEAM_H_
