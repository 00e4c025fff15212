#include "threading/shards.h"

#include <algorithm>
#include <cstring>
#include <new>
#include <utility>

#include "numerics/platform/platform.h"

namespace sparse_matmul::internal {
namespace {

constexpr std::align_val_t kHeapAlignment{kFalseSharingRange};

// At least one `unit`, so that even empty shards have addresses of their own.
size_t RoundUp(size_t bytes, size_t unit) {
  return std::max<size_t>((bytes + unit - 1) / unit, 1) * unit;
}

}  // namespace

Shards::Shards(std::shared_ptr<SharedWorkers> pool,
               absl::Span<const int> workers, size_t bytes,
               FirstTouch first_touch)
    : pool_(std::move(pool)),
      workers_(workers.begin(), workers.end()),
      bytes_(bytes),
      whole_pages_(first_touch == FirstTouch::kOwners),
      stride_(RoundUp(bytes, whole_pages_ ? PageSize() : kFalseSharingRange)) {
  size_t total = 0;
  if (__builtin_mul_overflow(workers_.size(), stride_, &total)) return;
  memory_ = static_cast<char*>(
      whole_pages_ ? MapFreshPages(total)
                   : ::operator new(total, kHeapAlignment, std::nothrow));
  if (!whole_pages_ && has_memory()) std::memset(memory_, 0, total);
}

Shards::~Shards() {
  if (!whole_pages_) {
    ::operator delete(memory_, kHeapAlignment);
  } else if (has_memory()) {
    UnmapPages(memory_, workers_.size() * stride_);
  }
}

absl::Status Shards::ForEach(
    absl::FunctionRef<void(int shard)> function) const {
  const int helpers = *std::max_element(workers_.begin(), workers_.end());
  // Two pointers are few enough for a std::function to hold in itself.
  const SharedWorkers::Job job = [this, &function](int worker) noexcept {
    const auto found = std::find(workers_.begin(), workers_.end(), worker);
    if (found != workers_.end())
      function(static_cast<int>(found - workers_.begin()));
  };
  if (helpers == 0) {
    job(0);
    return absl::OkStatus();
  }
  if (pool_ == nullptr)
    return absl::FailedPreconditionError(
        "the array's workers are not a pool's");
  if (!pool_->TryBorrow(helpers)) {
    return absl::UnavailableError(
        "the pool's workers have not arrived, are in use or have stopped");
  }
  pool_->Run(job, helpers);
  pool_->GiveBack();
  return absl::OkStatus();
}

}  // namespace sparse_matmul::internal
