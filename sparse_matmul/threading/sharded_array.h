// An array whose leading axis is spread over workers, each of which keeps its
// shard in memory of its own. docs/layers.md is the manual.
//
//   absl::StatusOr<ShardedArray> sums = ShardedArray::Fill(
//       pool, /*workers=*/{3, 1, 5}, DType::kFloat32, /*shard_shape=*/{64}, 0);
//   absl::Status status = sums->ForEach([&](int shard) {
//     for (float& sum : sums->values<float>(shard)) sum += shard;
//   });
//   absl::StatusOr<OwnedTensor> all = sums->Gather();  // Of shape [3, 64].

#ifndef SPARSE_MATMUL_THREADING_SHARDED_ARRAY_H_
#define SPARSE_MATMUL_THREADING_SHARDED_ARRAY_H_

#include <cstdint>
#include <memory>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "sparse_matmul/export.h"
#include "sparse_matmul/internal/require.h"
#include "sparse_matmul/numerics/tensor.h"
#include "sparse_matmul/threading/worker_pool.h"

namespace sparse_matmul {

namespace internal {
class Shards;
}  // namespace internal

// Which thread first writes a shard's pages. The kernel puts them near it.
enum class FirstTouch : bool {
  // Each owner calls `Touch` before it uses its shard.
  kOwners,
  // For owners that do not exist yet, and must take no page fault when they do.
  kCaller,
};

// Shard `i` belongs to `workers()[i]`. Worker 0 is the calling thread, and 1 to
// `size()` are a pool's. Shards are in C order, and share no cache line.
//
// It is a handle: copies share the elements, and may outlive the pool.
//
// Whatever runs on the owners borrows them without waiting, as a step does. It
// fails as Unavailable, having done nothing, if they have not all arrived, are
// in use or have stopped.
class SPARSE_MATMUL_EXPORT ShardedArray {
 public:
  using Workers = absl::Span<const int>;
  using Shape = absl::Span<const int64_t>;

  // Each owner copies its slice of `values`, whose first axis is as long as
  // `workers`.
  static absl::StatusOr<ShardedArray> Put(const WorkerPool& pool,
                                          Workers workers,
                                          const TensorView& values);

  // `type` is int32, float16 or float32, and `value` is within its range.
  static absl::StatusOr<ShardedArray> Fill(const WorkerPool& pool,
                                           Workers workers, DType type,
                                           Shape shard_shape, double value);

  // The identity matrix, in one of the same types, with a row for each worker.
  static absl::StatusOr<ShardedArray> Identity(const WorkerPool& pool,
                                               Workers workers, DType type);

  // Zeros for workers 0 to `threads - 1`, which are not a pool's. They find
  // their own shards, since `ForEach` and `Map` cannot reach them.
  static absl::StatusOr<ShardedArray> ForThreads(int threads, DType type,
                                                 Shape shard_shape,
                                                 FirstTouch first_touch);

  // Zeroes a shard on the calling thread, which takes all its page faults.
  void Touch(int shard) const;

  // Calls `function` for all shards at once, each on its owner, so the calls
  // may wait for each other. Unless it fails it allocates nothing. `function`
  // must not throw.
  absl::Status ForEach(absl::FunctionRef<void(int shard)> function) const;

  // The same, with a shard of a new array of zeros for each call to write.
  absl::StatusOr<ShardedArray> Map(
      DType type, Shape shard_shape,
      absl::FunctionRef<void(const TensorView& in,
                             const MutableTensorView& out)>
          function) const;

  // A copy of all the shards, in their order.
  absl::StatusOr<OwnedTensor> Gather() const;

  // The same memory, as shards with as many elements in another shape, or as
  // elements of another type of the same size.
  absl::StatusOr<ShardedArray> Reshape(Shape shard_shape) const;
  absl::StatusOr<ShardedArray> Bitcast(DType type) const;

  Workers workers() const;
  DType type() const { return type_; }
  Shape shard_shape() const { return shard_shape_; }

  // Any thread may use any shard, with the usual care. Neither allocates.
  MutableTensorView shard(int index) const;
  template <typename T>
  absl::Span<T> values(int index) const {
    internal::Require(DTypeOf<T>() == type_, "The array has another type");
    return absl::MakeSpan(static_cast<T*>(Data(index)), shard_size_);
  }

 private:
  ShardedArray(std::shared_ptr<const internal::Shards> shards, DType type,
               Shape shard_shape);

  static absl::StatusOr<ShardedArray> Allocate(
      std::shared_ptr<internal::SharedWorkers> pool, Workers workers,
      DType type, Shape shard_shape, FirstTouch first_touch);

  // A new array, of which each owner touches and then writes its shard.
  static absl::StatusOr<ShardedArray> Generate(
      std::shared_ptr<internal::SharedWorkers> pool, Workers workers,
      DType type, Shape shard_shape,
      absl::FunctionRef<void(int shard, const MutableTensorView& out)> write);

  void* Data(int index) const;

  std::shared_ptr<const internal::Shards> shards_;
  DType type_;
  std::vector<int64_t> shard_shape_;
  int64_t shard_size_;  // In elements.
};

}  // namespace sparse_matmul

#endif  // SPARSE_MATMUL_THREADING_SHARDED_ARRAY_H_
