#include "sparse_matmul/threading/sharded_array.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <cstring>
#include <limits>
#include <numeric>
#include <string>
#include <utility>

#include "absl/strings/str_cat.h"
#include "numerics/c_order.h"
#include "numerics/platform/errors.h"
#include "numerics/platform/status_macros.h"
#include "threading/shards.h"
#include "threading/shared_workers.h"

namespace sparse_matmul {
namespace {

using internal::Bracketed;
using internal::Invalid;
using internal::SharedWorkers;
using Shape = ShardedArray::Shape;
using Workers = ShardedArray::Workers;

constexpr int64_t kMaxShardBytes =
    std::min<int64_t>(int64_t{1} << 32, PTRDIFF_MAX);

// The bytes of one int32, float16 or float32.
using Element = std::array<char, 4>;

absl::Status CheckWorkers(Workers workers, int last) {
  if (workers.empty()) return Invalid("an array needs at least one worker");
  for (const int* worker = workers.begin(); worker != workers.end(); ++worker) {
    if (*worker < 0 || *worker > last)
      return Invalid("there is no worker ", *worker, ", only 0 to ", last);
    if (std::find(workers.begin(), worker, *worker) != worker)
      return Invalid("worker ", *worker, " is listed twice");
  }
  return absl::OkStatus();
}

absl::Status MovedFrom() {
  return absl::FailedPreconditionError("the array was moved from");
}

// Gathering adds an axis. An empty axis does not excuse the others.
absl::Status CheckShape(DType type, Shape shape) {
  bool fits = shape.size() < kMaxTensorRank;
  auto bytes = static_cast<int64_t>(DTypeSize(type));
  for (const int64_t size : shape) {
    fits &= size >= 0 && size <= kMaxShardBytes / bytes;
    if (fits && size > 0) bytes *= size;
  }
  if (fits) return absl::OkStatus();
  return Invalid("a shard of shape ", Bracketed(shape),
                 " has a negative size, over ", kMaxTensorRank - 1,
                 " axes or over ", sizeof(size_t) > 4 ? 4 : 2, " GiB");
}

int64_t Count(Shape shape) {
  int64_t count = 1;
  for (const int64_t size : shape) count *= size;
  return count;
}

absl::Status Encode(double value, DType type, Element& element) {
  const auto store = [&](auto number) {
    std::memcpy(element.data(), &number, sizeof(number));
    return absl::OkStatus();
  };
  // Infinity and NaN are floats like any other.
  const double magnitude = std::isfinite(value) ? std::abs(value) : 0;
  if (type == DType::kInt32) {
    if (value >= INT32_MIN && value <= INT32_MAX && value == std::trunc(value))
      return store(static_cast<int32_t>(value));
  } else if (type == DType::kFloat16) {
    if (magnitude <= 65504)
      return store(csrblocksparse::fp16(static_cast<float>(value)).raw_val());
  } else if (type == DType::kFloat32) {
    if (magnitude <= std::numeric_limits<float>::max())
      return store(static_cast<float>(value));
  } else {
    return Invalid("the type must be int32, float16 or float32, not ",
                   DTypeName(type));
  }
  return Invalid(DTypeName(type), " cannot hold ", value);
}

void Store(const Element& element, const MutableTensorView& to, int64_t first,
           int64_t count) {
  char* const data = static_cast<char*>(to.mutable_data());
  for (int64_t i = first; i < first + count; ++i) {
    if (to.type() == DType::kFloat16) {
      std::memcpy(data + 2 * i, element.data(), 2);
    } else {
      std::memcpy(data + 4 * i, element.data(), 4);
    }
  }
}

}  // namespace

ShardedArray::ShardedArray(std::shared_ptr<const internal::Shards> shards,
                           DType type, Shape shard_shape)
    : shards_(std::move(shards)),
      type_(type),
      shard_shape_(shard_shape.begin(), shard_shape.end()),
      shard_size_(Count(shard_shape)) {}

absl::StatusOr<ShardedArray> ShardedArray::Allocate(
    std::shared_ptr<SharedWorkers> pool, Workers workers, DType type,
    Shape shard_shape, FirstTouch first_touch) {
  absl::Status status = CheckShape(type, shard_shape);
  if (pool != nullptr) status.Update(CheckWorkers(workers, pool->seats()));
  if (!status.ok()) return status;
  auto shards = std::make_shared<const internal::Shards>(
      std::move(pool), workers, Count(shard_shape) * DTypeSize(type),
      first_touch);
  if (!shards->has_memory())
    return absl::ResourceExhaustedError("out of memory");
  return ShardedArray(std::move(shards), type, shard_shape);
}

absl::StatusOr<ShardedArray> ShardedArray::Generate(
    std::shared_ptr<SharedWorkers> pool, Workers workers, DType type,
    Shape shard_shape,
    absl::FunctionRef<void(int shard, const MutableTensorView& out)> write) {
  absl::StatusOr<ShardedArray> array = Allocate(
      std::move(pool), workers, type, shard_shape, FirstTouch::kOwners);
  if (!array.ok()) return array;
  const absl::Status status = array->ForEach([&](int shard) {
    array->Touch(shard);
    write(shard, array->shard(shard));
  });
  if (!status.ok()) array = status;
  return array;
}

absl::StatusOr<ShardedArray> ShardedArray::Put(const WorkerPool& pool,
                                               Workers workers,
                                               const TensorView& values) {
  const Shape shape = values.shape();
  if (shape.empty() || shape[0] != static_cast<int64_t>(workers.size())) {
    return Invalid(
        "values of shape ", Bracketed(shape),
        " need a first axis of one for each worker: ", workers.size());
  }
  return Generate(
      SharedWorkers::Of(pool), workers, values.type(), shape.subspan(1),
      [&values](int shard, const MutableTensorView& out) {
        if (out.size() == 0) return;
        const auto size = static_cast<ptrdiff_t>(DTypeSize(out.type()));
        const Shape strides = values.strides();
        const char* const first =
            static_cast<const char*>(values.data()) + shard * strides[0] * size;
        internal::CopyInCOrder(
            {out.type(), first, out.shape(), strides.subspan(1)},
            static_cast<char*>(out.mutable_data()));
      });
}

absl::StatusOr<ShardedArray> ShardedArray::Fill(const WorkerPool& pool,
                                                Workers workers, DType type,
                                                Shape shard_shape,
                                                double value) {
  Element element{};
  SM_RETURN_IF_ERROR(Encode(value, type, element));
  return Generate(SharedWorkers::Of(pool), workers, type, shard_shape,
                  [&element](int /*shard*/, const MutableTensorView& out) {
                    Store(element, out, 0, out.size());
                  });
}

absl::StatusOr<ShardedArray> ShardedArray::Identity(const WorkerPool& pool,
                                                    Workers workers,
                                                    DType type) {
  Element one{};
  SM_RETURN_IF_ERROR(Encode(1, type, one));
  return Generate(SharedWorkers::Of(pool), workers, type,
                  {static_cast<int64_t>(workers.size())},
                  [&one](int shard, const MutableTensorView& out) {
                    Store(one, out, shard, 1);
                  });
}

absl::StatusOr<ShardedArray> ShardedArray::ForThreads(int threads, DType type,
                                                      Shape shard_shape,
                                                      FirstTouch first_touch) {
  constexpr int kMost = SharedWorkers::kMaxSeats + 1;
  if (threads < 1 || threads > kMost)
    return Invalid("an array has 1 to ", kMost, " shards, not ", threads);
  std::vector<int> workers(threads);
  std::iota(workers.begin(), workers.end(), 0);
  return Allocate(nullptr, workers, type, shard_shape, first_touch);
}

void ShardedArray::Touch(int shard) const {
  void* const data = Data(shard);
  std::memset(data, 0, shards_->bytes());
}

absl::Status ShardedArray::ForEach(
    absl::FunctionRef<void(int shard)> function) const {
  if (shards_ == nullptr) return MovedFrom();
  return shards_->ForEach(function);
}

absl::StatusOr<ShardedArray> ShardedArray::Map(
    DType type, Shape shard_shape,
    absl::FunctionRef<void(const TensorView& in, const MutableTensorView& out)>
        function) const {
  if (shards_ == nullptr) return MovedFrom();
  return Generate(shards_->pool(), workers(), type, shard_shape,
                  [&](int index, const MutableTensorView& out) {
                    function(shard(index), out);
                  });
}

absl::StatusOr<OwnedTensor> ShardedArray::Gather() const {
  if (shards_ == nullptr) return MovedFrom();
  const auto count = static_cast<int>(workers().size());
  std::array<int64_t, kMaxTensorRank> shape = {count};
  std::copy(shard_shape_.begin(), shard_shape_.end(), shape.begin() + 1);
  absl::StatusOr<OwnedTensor> all =
      OwnedTensor::Zeros(type_, Shape(shape.data(), shard_shape_.size() + 1));
  if (!all.ok()) return all;
  char* to = static_cast<char*>(all->mutable_view().mutable_data());
  for (int i = 0; i < count; ++i)
    to = std::copy_n(shards_->data(i), shards_->bytes(), to);
  return all;
}

absl::StatusOr<ShardedArray> ShardedArray::Reshape(Shape shard_shape) const {
  if (shards_ == nullptr) return MovedFrom();
  SM_RETURN_IF_ERROR(CheckShape(type_, shard_shape));
  if (Count(shard_shape) != shard_size_) {
    return Invalid("cannot reshape shards of ", Bracketed(shard_shape_), " to ",
                   Bracketed(shard_shape));
  }
  return ShardedArray(shards_, type_, shard_shape);
}

absl::StatusOr<ShardedArray> ShardedArray::Bitcast(DType type) const {
  if (shards_ == nullptr) return MovedFrom();
  if (DTypeSize(type) != DTypeSize(type_)) {
    return Invalid("cannot bitcast between types of different sizes: ",
                   DTypeName(type_), " and ", DTypeName(type));
  }
  return ShardedArray(shards_, type, shard_shape_);
}

Workers ShardedArray::workers() const {
  return shards_ != nullptr ? shards_->workers() : Workers();
}

MutableTensorView ShardedArray::shard(int index) const {
  return {type_, Data(index), shard_shape_};
}

void* ShardedArray::Data(int index) const {
  internal::Require(index >= 0 && index < static_cast<int>(workers().size()),
                    "The array has no such shard");
  return shards_->data(index);
}

}  // namespace sparse_matmul
