#include "tools/compress/progress.h"

#include <algorithm>

namespace sparse_matmul::internal {

absl::Status Progress::Begin(std::string task, size_t work) {
  task_ = std::move(task);
  total_ = std::max<size_t>(work, 1);
  done_ = 0;
  return Report(0);
}

absl::Status Progress::Advance(size_t work) {
  if (stopped_) return reason_;
  const size_t done = done_ += work;
  if (std::this_thread::get_id() != owner_) return absl::OkStatus();
  const auto percent =
      static_cast<int>(std::min<size_t>(100 * done / total_, 99));
  return percent > percent_ ? Report(percent) : absl::OkStatus();
}

absl::Status Progress::Report(int percent) {
  percent_ = percent;
  absl::Status status = sink_ ? sink_(task_, percent) : absl::OkStatus();
  if (!status.ok()) {
    reason_ = status;
    stopped_ = true;
  }
  return status;
}

}  // namespace sparse_matmul::internal
