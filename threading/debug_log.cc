// DebugLog, which sparse_matmul/threading/debug_print.h declares.

#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <new>
#include <string>
#include <utility>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "numerics/platform/logging.h"
#include "sparse_matmul/threading/debug_print.h"
#include "threading/debug_rings.h"
#include "threading/line_record.h"
#include "threading/recorder.h"

namespace sparse_matmul {
namespace {

using internal::Record;

constexpr size_t kMaxBytes = size_t{1} << 30;

void WriteToLog(const DebugLine& line) {
  if (line.thread == DebugLine::kFromLog) {
    internal::Log(SMM_LOG_WARNING, std::string(line.text).c_str());
  } else {
    internal::Log(
        SMM_LOG_INFO,
        absl::StrCat("thread ", line.thread, ": ", line.text).c_str());
  }
}

}  // namespace

class DebugLog::State {
 public:
  explicit State(const DebugOptions& options)
      : sink_(options.sink),
        span_sink_(options.span_sink),
        recorder_(options.threads, options.bytes_per_thread),
        attached_(internal::AttachRecorder(
            recorder_,
            internal::kWatchLines | (span_sink_ ? internal::kWatchSpans : 0U) |
                (options.report_saturation ? internal::kWatchSaturation
                                           : 0U))) {}
  State(const State&) = delete;
  State& operator=(const State&) = delete;

  ~State() {
    if (attached_) Flush(internal::DetachRecorder());
  }

  bool attached() const { return attached_; }

  int64_t Flush(int64_t ringless) {
    const std::lock_guard<std::mutex> lock(mutex_);
    recorder_.Drain([this](const Record& record) { Deliver(record); });
    int64_t dropped =
        Report(ringless, "no ring was free. Raise DebugOptions::threads");
    for (int ring = 0; ring < recorder_.rings(); ++ring) {
      const int64_t count = recorder_.TakeDropped(ring);
      if (count == 0) continue;
      dropped +=
          Report(count, absl::StrCat("the ring of thread ", ring,
                                     " was full. Flush more often, or raise "
                                     "DebugOptions::bytes_per_thread"));
    }
    return dropped;
  }

 private:
  void Deliver(const Record& record) const {
    if (record.kind == internal::RecordKind::kLine) {
      Write({record.ring, record.time, internal::FormatLine(record.bytes)});
      return;
    }
    const auto [start, label] = record.span_start();
    span_sink_({record.ring,
                label == static_cast<int>(internal::SpanLabel::kWait), start,
                record.time});
  }

  int64_t Report(int64_t count, absl::string_view cause) const {
    if (count > 0) {
      Write({DebugLine::kFromLog, internal::Now(),
             absl::StrCat("Dropped ", count, " debug record(s): ", cause)});
    }
    return count;
  }

  void Write(const DebugLine& line) const {
    sink_ ? sink_(line) : WriteToLog(line);
  }

  const std::function<void(const DebugLine&)> sink_;
  const std::function<void(const DebugSpan&)> span_sink_;
  std::mutex mutex_;
  internal::Recorder recorder_;
  const bool attached_;
};

absl::StatusOr<DebugLog> DebugLog::Start(const DebugOptions& options) try {
  if (options.threads < 1 || options.threads > internal::kMaxDebugRings ||
      options.bytes_per_thread < 1 ||
      options.bytes_per_thread > kMaxBytes / options.threads) {
    return absl::InvalidArgumentError(
        absl::StrCat("a debug log has 1 to ", internal::kMaxDebugRings,
                     " rings, of up to 1 GiB together, not ", options.threads,
                     " of size ", options.bytes_per_thread));
  }
  auto state = std::make_unique<State>(options);
  if (!state->attached())
    return absl::FailedPreconditionError("another debug log is running");
  return DebugLog(std::move(state));
} catch (const std::bad_alloc&) {
  return absl::ResourceExhaustedError("there is no memory for the debug log");
}

DebugLog::DebugLog(std::unique_ptr<State> state) : state_(std::move(state)) {}
DebugLog::DebugLog(DebugLog&& other) noexcept = default;
DebugLog& DebugLog::operator=(DebugLog&& other) noexcept = default;
DebugLog::~DebugLog() = default;

int64_t DebugLog::Flush() {
  return state_ != nullptr ? state_->Flush(internal::TakeRinglessRecords()) : 0;
}

}  // namespace sparse_matmul
