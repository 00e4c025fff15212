#include "sparse_matmul/threading/worker_pool.h"

#include <algorithm>
#include <cstdint>
#include <optional>
#include <thread>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "numerics/platform/errors.h"
#include "numerics/platform/platform.h"
#include "threading/shared_workers.h"

namespace sparse_matmul {
namespace {

absl::Status CheckSize(int64_t workers) {
  constexpr int kMaxWorkers = internal::SharedWorkers::kMaxSeats;
  if (workers >= 0 && workers <= kMaxWorkers) return absl::OkStatus();
  return absl::InvalidArgumentError(absl::StrCat(
      "a pool holds 0 to ", kMaxWorkers, " workers, not ", workers));
}

absl::Status Place(std::thread& thread, WorkerPlacement placement) {
  if (placement.cpu != -1) {
    absl::Status pinned = internal::PinThread(thread, placement.cpu);
    if (!pinned.ok()) return pinned;
  }
  return placement.priority == 0
             ? absl::OkStatus()
             : internal::SetRealTimePriority(thread, placement.priority);
}

}  // namespace

int DefaultThreads() {
  if (!internal::kHasThreads) return 1;
  const int cpus = internal::AvailableCpus();
  return std::min(cpus, internal::CpuQuota().value_or(cpus));
}

struct WorkerPool::Threads {
  ~Threads() {
    shared->Stop();
    for (std::thread& thread : ours) {
      shared->LostThreads() ? internal::ForgetThread(thread) : thread.join();
    }
  }

  // Streams, and the app's threads, keep this alive for as long as they use it.
  std::shared_ptr<internal::SharedWorkers> shared;
  std::vector<std::thread> ours;
};

std::shared_ptr<internal::SharedWorkers> internal::SharedWorkers::Of(
    const WorkerPool& pool) {
  return pool.threads_ != nullptr ? pool.threads_->shared
                                  : std::make_shared<SharedWorkers>(0);
}

absl::StatusOr<WorkerPool> WorkerPool::ForAppThreads(int workers) {
  if (absl::Status size = CheckSize(workers); !size.ok()) return size;
  return WorkerPool(workers);
}

absl::StatusOr<WorkerPool> WorkerPool::Start(
    absl::Span<const WorkerPlacement> placements) {
  if (absl::Status size = CheckSize(placements.size()); !size.ok()) return size;
  WorkerPool pool(static_cast<int>(placements.size()));
  internal::SharedWorkers* shared = pool.threads_->shared.get();
  std::vector<std::thread>& threads = pool.threads_->ours;
  threads.reserve(placements.size());  // A thread that is dropped aborts.
  for (const WorkerPlacement& placement : placements) {
    // Seated from here, so that the first step finds them all.
    absl::StatusOr<std::thread> thread = internal::InContext(
        absl::StrCat("cannot start ", placements.size(), " threads"),
        internal::StartThread(
            [shared, seat = *shared->TakeSeat()] { shared->Serve(seat); }));
    if (!thread.ok()) return thread.status();
    threads.push_back(*std::move(thread));
    absl::Status placed = Place(threads.back(), placement);
    if (!placed.ok()) return placed;
  }
  return pool;
}

WorkerPool::WorkerPool(int workers)
    : threads_(new Threads{std::make_shared<internal::SharedWorkers>(workers),
                           {}}) {}
WorkerPool::WorkerPool(WorkerPool&& other) noexcept = default;
WorkerPool& WorkerPool::operator=(WorkerPool&& other) noexcept = default;
WorkerPool::~WorkerPool() = default;

void WorkerPool::Serve() noexcept {
  if (threads_ == nullptr) return;
  const std::shared_ptr<internal::SharedWorkers> shared = threads_->shared;
  if (const std::optional<int> seat = shared->TakeSeat()) shared->Serve(*seat);
}

void WorkerPool::Stop() noexcept {
  if (threads_ != nullptr) threads_->shared->Stop();
}

int WorkerPool::size() const {
  return threads_ != nullptr ? threads_->shared->seats() : 0;
}

int64_t WorkerPool::misses() const {
  return threads_ != nullptr ? threads_->shared->misses() : 0;
}

}  // namespace sparse_matmul
