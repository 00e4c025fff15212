// Memory for threads that are first seen in a call, which must take no page
// fault.

#ifndef THREADING_PRIVATE_PAGES_H_
#define THREADING_PRIVATE_PAGES_H_

#include <cstddef>
#include <cstdint>
#include <new>
#include <utility>

#include "sparse_matmul/threading/sharded_array.h"

namespace sparse_matmul::internal {

// So many zeros for each worker. No two share a page, since prefetchers run on
// to the end of one. Like a container, it throws std::bad_alloc.
inline ShardedArray PrivatePages(int workers, size_t floats) {
  absl::StatusOr<ShardedArray> shards = ShardedArray::ForThreads(
      workers, DType::kFloat32, {static_cast<int64_t>(floats)},
      workers > 1 ? FirstTouch::kOwners : FirstTouch::kCaller);
  if (!shards.ok()) throw std::bad_alloc();
  for (int worker = 0; worker < workers; ++worker) shards->Touch(worker);
  return *std::move(shards);
}

}  // namespace sparse_matmul::internal

#endif  // THREADING_PRIVATE_PAGES_H_
