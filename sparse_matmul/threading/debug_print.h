// Prints from any worker without changing its timing: values are recorded now,
// and formatted when the app flushes them.
//
//   absl::StatusOr<DebugLog> log = DebugLog::Start();
//   DebugPrint("x[0] == {}", x[0]);  // On any thread.
//   log->Flush();                    // On one that may block.

#ifndef SPARSE_MATMUL_THREADING_DEBUG_PRINT_H_
#define SPARSE_MATMUL_THREADING_DEBUG_PRINT_H_

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "sparse_matmul/export.h"
#include "sparse_matmul/internal/debug_value.h"

namespace sparse_matmul {

// Records a line if a DebugLog is running, and otherwise does nothing. It never
// waits, allocates, throws or makes a system call, and copies all that it
// needs.
//
// A value is a number, text, a TensorView, or a run of numbers with `data()`
// and `size()`. Each takes the place of the next `{}`. Those left over follow
// the text, with their types:
//
//   DebugPrint("{} of {}", 1.0F, 2);  // 1.0 of 2
//   DebugPrint("DONE ", 123);         // DONE s32[] 123
//   DebugPrint("m: {}", view);        // m: f32[2,2] {{0, 1}, {2.5, 3}}
template <typename... Values>
void DebugPrint(absl::string_view format, const Values&... values) noexcept {
  internal::RecordLine(format, {internal::DebugValue::Of(values)...});
}

// Threads are numbered from zero as they first record something, and anew after
// a flush that reports no free ring. Times are those of steady_clock.
struct DebugLine {
  static constexpr int kFromLog = -1;  // A report of records that were dropped.

  int thread = 0;
  std::chrono::nanoseconds time{};
  absl::string_view text;  // Valid until the sink returns.
};

// A call of a SparseLinearLayer, or a wait at any of the library's barriers and
// locks that did not end at once. A sliced layer's wait lies within its call.
struct DebugSpan {
  int thread = 0;
  bool waiting = false;
  std::chrono::nanoseconds start{};
  std::chrono::nanoseconds end{};
};

// Sinks are called one at a time, by whoever flushes. They must not throw or
// flush.
struct DebugOptions {
  // Without one, lines go where sparse_matmul/log.h says.
  std::function<void(const DebugLine&)> sink;
  // Spans are recorded only if there is one.
  std::function<void(const DebugSpan&)> span_sink;
  // Has each SparseLinearLayer print a line when its fixed-point numbers reach
  // their limits or its sums wrap. That makes it tens of times slower.
  bool report_saturation = false;

  // Each of up to 1,024 threads gets a ring, for what it records between
  // flushes. Together they may hold 1 GiB.
  int threads = 16;
  size_t bytes_per_thread = 128 << 10;
};

// Records are kept while it lives. A process has one at a time, which may start
// and end while other threads print.
class SPARSE_MATMUL_EXPORT DebugLog {
 public:
  static absl::StatusOr<DebugLog> Start(const DebugOptions& options = {});

  DebugLog(DebugLog&& other) noexcept;
  DebugLog& operator=(DebugLog&& other) noexcept;
  ~DebugLog();  // Flushes.

  // Hands over what has been recorded, oldest first, and then a line for any
  // records that were dropped. Returns how many those were. Any thread may call
  // it while others print, but it allocates and takes a mutex.
  int64_t Flush();

 private:
  class State;

  explicit DebugLog(std::unique_ptr<State> state);

  std::unique_ptr<State> state_;
};

}  // namespace sparse_matmul

#endif  // SPARSE_MATMUL_THREADING_DEBUG_PRINT_H_
