// Threads that are started once and then run one job, in lock step, many times.

#ifndef THREADING_WORKER_TEAM_H_
#define THREADING_WORKER_TEAM_H_

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <thread>
#include <vector>

#include "absl/status/statusor.h"
#include "sparse_matmul/internal/wait.h"

namespace sparse_matmul::internal {

class WorkerTeam {
 public:
  using Job = std::function<void(int worker)>;

  // Starts `workers - 1` threads, which sleep when no run follows shortly.
  static absl::StatusOr<std::unique_ptr<WorkerTeam>> Start(int workers,
                                                           Job job);

  WorkerTeam(const WorkerTeam&) = delete;
  WorkerTeam& operator=(const WorkerTeam&) = delete;
  ~WorkerTeam();

  // Runs the job on all workers at once, with the caller as worker 0, and
  // returns when all have finished.
  void Run();

 private:
  WorkerTeam(int workers, Job job);

  void Serve(int worker);

  Counter started_;
  Counter finished_;
  SpinPolicy policy_;
  std::atomic<bool> stopping_{false};
  const Job job_;
  std::vector<std::thread> threads_;
};

}  // namespace sparse_matmul::internal

#endif  // THREADING_WORKER_TEAM_H_
