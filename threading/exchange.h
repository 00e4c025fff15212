// Gives each worker a private copy of a vector, of which each has made a part.

#ifndef THREADING_EXCHANGE_H_
#define THREADING_EXCHANGE_H_

#include <cstddef>
#include <vector>

#include "sparse_matmul/threading/sharded_array.h"
#include "threading/epoch_lock.h"

namespace sparse_matmul::internal {

// Workers that read and write one buffer pull its cache lines to and fro, and
// their prefetchers take still more. Here a part crosses once, from an outbox
// on pages of its own.
//
// In each round every worker calls `Post`, `Await` and `Collect`, or else every
// worker calls `Meet`. The first two should each be followed by work that needs
// only the worker's own part, which hides the time that lines take to move.
class Exchange {
 public:
  struct Bytes {
    size_t begin = 0;
    size_t end = 0;
  };

  struct Role {
    Bytes makes;  // No two workers' overlap.
    Bytes needs;
  };

  // Throws std::bad_alloc.
  explicit Exchange(const std::vector<Role>& roles);

  // Takes the worker's part from `vector`. Returns the worker's copy, which now
  // has that part. Never waits.
  const char* Post(int worker, const void* vector);

  // Returns once every worker has posted, and starts fetching their parts.
  void Await(int worker);

  // Adds what it needs of those to its copy.
  void Collect(int worker);

  // A round that moves nothing: a barrier.
  void Meet(int worker) {
    lock_.Produce(worker);
    lock_.Consume(worker);
  }

 private:
  // Some bytes of the vector, and where each of their maker's outboxes has
  // them.
  struct Parcel {
    size_t offset = 0;
    size_t size = 0;
    char* outboxes[2] = {};
  };

  // It never changes, so peers' prefetchers do no harm to it.
  struct Worker {
    char* copy = nullptr;
    Parcel own;
    std::vector<Parcel> incoming;
  };

  // Rounds alternate outboxes. A worker that has awaited one round knows that
  // its peers have collected the round before.
  size_t Turn(int worker) const { return lock_.epoch(worker) % 2; }

  EpochLock lock_;
  std::vector<ShardedArray> memory_;  // The two outboxes, and the copy.
  std::vector<Worker> workers_;
};

}  // namespace sparse_matmul::internal

#endif  // THREADING_EXCHANGE_H_
