#include "threading/worker_team.h"

#include <utility>

#include "absl/memory/memory.h"
#include "absl/strings/str_cat.h"
#include "numerics/platform/errors.h"
#include "numerics/platform/platform.h"
#include "numerics/platform/status_macros.h"

namespace sparse_matmul::internal {

absl::StatusOr<std::unique_ptr<WorkerTeam>> WorkerTeam::Start(
    int workers, Job job, const WorkerPool* pool) {
  auto team = absl::WrapUnique(new WorkerTeam(workers, std::move(job)));
  if (pool != nullptr && workers > 1) {
    if (workers > pool->size() + 1) {
      return absl::InvalidArgumentError(
          absl::StrCat(workers, " threads need a pool of ", workers - 1,
                       ", not ", pool->size()));
    }
    team->pool_ = SharedWorkers::Of(*pool);
    team->pool_->AddTeams(1);
    return team;
  }
  team->threads_.reserve(workers - 1);  // A thread that is dropped aborts.
  for (int worker = 1; worker < workers; ++worker) {
    SM_ASSIGN_OR_RETURN(
        std::thread thread,
        InContext(
            absl::StrCat("cannot start ", workers, " threads"),
            StartThread([own = team.get(), worker] { own->Serve(worker); })));
    team->threads_.push_back(std::move(thread));
  }
  return team;
}

WorkerTeam::WorkerTeam(int workers, Job job)
    : policy_(workers),
      job_(std::move(job)),
      helpers_(workers - 1),
      fork_depth_(ForkDepth()) {}

WorkerTeam::~WorkerTeam() {
  if (pool_ != nullptr) pool_->AddTeams(-1);
  if (LostThreads()) {
    for (std::thread& thread : threads_) ForgetThread(thread);
    return;
  }
  stopping_.store(true, std::memory_order_relaxed);
  started_.Increment();
  started_.Wake(policy_);
  for (std::thread& thread : threads_) thread.join();
}

WorkerTeam::Turn::Turn(WorkerTeam& team)
    : pool_(team.pool_.get()),
      has_workers_(pool_ == nullptr ? !team.LostThreads()
                                    : pool_->TryBorrow(team.helpers_)) {
  if (pool_ != nullptr && !has_workers_) pool_->AddMiss();
}

WorkerTeam::Turn::~Turn() {
  if (pool_ != nullptr && has_workers_) pool_->GiveBack();
}

void WorkerTeam::Run() {
  if (pool_ != nullptr) return pool_->Run(job_, helpers_);
  if (threads_.empty()) return job_(0);
  const uint64_t run = started_.Increment();
  started_.Wake(policy_);
  job_(0);
  finished_.WaitFor(run * threads_.size(), policy_);
}

bool WorkerTeam::TryRunInstead(Job job) {
  if (LostThreads()) return false;
  if (pool_ != nullptr && (pool_->teams() > 1 || !pool_->TryBorrow(helpers_)))
    return false;
  job_.swap(job);
  Run();
  job_.swap(job);
  if (pool_ != nullptr) pool_->GiveBack();
  return true;
}

bool WorkerTeam::LostThreads() const {
  return !threads_.empty() && fork_depth_ != ForkDepth();
}

void WorkerTeam::Serve(int worker) {
  for (uint64_t run = 1;; ++run) {
    started_.WaitFor(run, policy_);
    if (stopping_.load(std::memory_order_relaxed)) return;
    job_(worker);
    finished_.Increment();
    finished_.Wake(policy_);
  }
}

}  // namespace sparse_matmul::internal
