// The producer-consumer lock between numbered workers.

#ifndef THREADING_EPOCH_LOCK_H_
#define THREADING_EPOCH_LOCK_H_

#include <cstdint>
#include <vector>

#include "sparse_matmul/internal/wait.h"

namespace sparse_matmul::internal {

// Every worker calls `Produce`, does whatever needs none of its peers' data,
// and calls `Consume`. Each has an epoch of its own that only it writes and
// that is never reset, so the pair can be repeated for ever.
class EpochLock {
 public:
  explicit EpochLock(int workers) : workers_(workers), policy_(workers) {}

  // Announces what `worker` has written so far. Never waits.
  void Produce(int worker) {
    Worker& self = workers_[worker];
    self.produced.Publish(++self.epoch);
    for (const Worker& peer : workers_) {
      if (&peer != &self) __builtin_prefetch(&peer.produced);
    }
  }

  // How often `worker` has produced. Only it may ask.
  uint64_t epoch(int worker) const { return workers_[worker].epoch; }

  // `Consume` does this too. Call it sooner if that is a long way off.
  void WakePeers(int worker) {
    workers_[worker].produced.WakeAfterPublish(policy_);
  }

  // Returns once every worker has produced as often as `worker` has.
  void Consume(int worker) {
    Worker& self = workers_[worker];
    WakePeers(worker);
    for (Worker& peer : workers_) {
      if (&peer != &self) peer.produced.WaitFor(self.epoch, policy_);
    }
  }

  // The same, for some of its peers only. The others may fall any number of
  // epochs behind, so something else must keep `worker` from overwriting what
  // they have yet to read.
  void ConsumeFrom(int worker, const std::vector<int>& peers) {
    WakePeers(worker);
    for (const int peer : peers)
      workers_[peer].produced.WaitFor(workers_[worker].epoch, policy_);
  }

 private:
  struct Worker {
    Counter produced;
    uint64_t epoch = 0;  // A private copy, away from the line that peers poll.
  };

  std::vector<Worker> workers_;
  SpinPolicy policy_;
};

}  // namespace sparse_matmul::internal

#endif  // THREADING_EPOCH_LOCK_H_
