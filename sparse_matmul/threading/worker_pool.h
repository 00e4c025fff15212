// Worker threads that the app controls, for streams to borrow: its own, or ours
// pinned and prioritised. docs/run.md is the manual.
//
//   absl::StatusOr<WorkerPool> pool = WorkerPool::ForAppThreads(1);
//   std::thread worker([&] { pool->Serve(); });
//   auto stream = model.NewStream({/*threads=*/2, false, &*pool});
//   ...
//   pool->Stop();
//   worker.join();

#ifndef SPARSE_MATMUL_THREADING_WORKER_POOL_H_
#define SPARSE_MATMUL_THREADING_WORKER_POOL_H_

#include <cstdint>
#include <memory>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "sparse_matmul/export.h"

namespace sparse_matmul {

namespace internal {
class SharedWorkers;
}  // namespace internal

// How many threads can run at once, the caller included: the CPUs in its
// affinity mask, or fewer under the CPU quota of a container or any other
// control group. At least 1.
SPARSE_MATMUL_EXPORT int DefaultThreads();

// Where and how urgently one worker runs.
struct WorkerPlacement {
  // The only CPU that it runs on, or -1 for those of the thread that starts it.
  int cpu = -1;
  // Its real-time (SCHED_FIFO) priority, from 1 to 99, or 0 to be scheduled as
  // the thread that starts it is.
  int priority = 0;
};

// Any number of streams may share a pool, and outlive it. Each call that steps
// one borrows the workers that it needs, without waiting. If they have not all
// arrived, or are with another stream, or have stopped, that call runs on its
// caller alone. In the child of a fork, a pool that had any worker before it
// acts as one that has stopped.
//
// Any thread may call the member functions at any time.
class SPARSE_MATMUL_EXPORT WorkerPool {
 public:
  // Has room for `workers` of the app's threads, and starts none.
  static absl::StatusOr<WorkerPool> ForAppThreads(int workers);

  // Starts a thread for each placement. If one cannot be placed, none is left
  // running, and the error says why: PermissionDenied for a priority that the
  // process may not use, and InvalidArgument for a CPU that it may not.
  static absl::StatusOr<WorkerPool> Start(
      absl::Span<const WorkerPlacement> placements);

  // Moving leaves `other` with no room for workers.
  WorkerPool(WorkerPool&& other) noexcept;
  WorkerPool& operator=(WorkerPool&& other) noexcept;

  // Stops, and joins the threads of `Start`. The app's threads may still be on
  // their way out of `Serve`, but not on their way in.
  ~WorkerPool();

  // Makes the calling thread a worker until `Stop`. It sleeps when there is no
  // work, and never allocates or takes a mutex. Returns at once if the pool is
  // full or has stopped.
  void Serve() noexcept;

  // Makes every call of `Serve`, present or future, return as soon as no step
  // is using it. Does not wait for that.
  void Stop() noexcept;

  // The workers that it has room for.
  int size() const;

  // How many calls have run alone because the workers were not to be had.
  int64_t misses() const;

 private:
  friend class internal::SharedWorkers;
  struct Threads;

  explicit WorkerPool(int workers);

  std::unique_ptr<Threads> threads_;
};

}  // namespace sparse_matmul

#endif  // SPARSE_MATMUL_THREADING_WORKER_POOL_H_
