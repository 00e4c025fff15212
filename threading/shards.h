// What is inside a ShardedArray: a block of bytes for each of some workers, and
// the way to run on them.

#ifndef THREADING_SHARDS_H_
#define THREADING_SHARDS_H_

#include <cstddef>
#include <memory>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/types/span.h"
#include "sparse_matmul/threading/sharded_array.h"
#include "threading/shared_workers.h"

namespace sparse_matmul::internal {

class Shards {
 public:
  // Gives each of `workers`, which are distinct, `bytes` of zeros. `pool` has
  // them all, or is null. Check `has_memory` before all else.
  Shards(std::shared_ptr<SharedWorkers> pool, absl::Span<const int> workers,
         size_t bytes, FirstTouch first_touch);
  Shards(const Shards&) = delete;
  Shards& operator=(const Shards&) = delete;
  ~Shards();

  bool has_memory() const { return memory_ != nullptr; }

  const std::shared_ptr<SharedWorkers>& pool() const { return pool_; }
  absl::Span<const int> workers() const { return workers_; }
  size_t bytes() const { return bytes_; }
  char* data(int shard) const { return memory_ + shard * stride_; }

  // As in ShardedArray.
  absl::Status ForEach(absl::FunctionRef<void(int shard)> function) const;

 private:
  const std::shared_ptr<SharedWorkers> pool_;
  const std::vector<int> workers_;
  const size_t bytes_;
  // The heap's pages have been touched already, so owners get fresh ones.
  const bool whole_pages_;
  const size_t stride_;
  char* memory_ = nullptr;
};

}  // namespace sparse_matmul::internal

#endif  // THREADING_SHARDS_H_
