// Tells a user how far a long conversion has got, and lets them stop it.

#ifndef TOOLS_COMPRESS_PROGRESS_H_
#define TOOLS_COMPRESS_PROGRESS_H_

#include <atomic>
#include <cstddef>
#include <functional>
#include <string>
#include <thread>
#include <utility>

#include "absl/status/status.h"
#include "absl/strings/string_view.h"

namespace sparse_matmul::internal {

// Hears what is being done, and what percentage of it is: 0 first, then more,
// and 100 last. It is called on the thread that started the work. An error
// stops the work, which then returns that error.
using ProgressSink =
    std::function<absl::Status(absl::string_view task, int percent)>;

class Progress {
 public:
  // `sink` may be empty.
  explicit Progress(ProgressSink sink) : sink_(std::move(sink)) {}

  // Between these two, about `work` units are to be passed to `Advance`.
  absl::Status Begin(std::string task, size_t work);
  absl::Status End() { return Report(100); }

  // Any thread may call this. After an error, it should stop.
  absl::Status Advance(size_t work);

 private:
  absl::Status Report(int percent);

  const ProgressSink sink_;
  const std::thread::id owner_ = std::this_thread::get_id();
  std::string task_;
  size_t total_ = 1;
  int percent_ = 0;
  std::atomic<size_t> done_{0};
  std::atomic<bool> stopped_{false};
  absl::Status reason_;  // Set once, before `stopped_`.
};

}  // namespace sparse_matmul::internal

#endif  // TOOLS_COMPRESS_PROGRESS_H_
