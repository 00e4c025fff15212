// A DebugLog whose lines a test can read.

#ifndef TESTS_SUPPORT_CAPTURED_LOG_H_
#define TESTS_SUPPORT_CAPTURED_LOG_H_

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "sparse_matmul/threading/debug_print.h"

namespace sparse_matmul::internal {

class CapturedLog {
 public:
  explicit CapturedLog(DebugOptions options = {})
      : log_(DebugLog::Start(WithSink(std::move(options))).value()) {}

  // Flushes, and returns the lines since the last call.
  std::vector<std::string> Lines() {
    dropped_ += log_.Flush();
    return std::exchange(lines_, {});
  }

  int64_t dropped() const { return dropped_; }

 private:
  DebugOptions WithSink(DebugOptions options) {
    options.sink = [this](const DebugLine& line) {
      lines_.emplace_back(line.text);
    };
    return options;
  }

  std::vector<std::string> lines_;
  int64_t dropped_ = 0;
  DebugLog log_;  // Last, since it flushes as it ends.
};

}  // namespace sparse_matmul::internal

#endif  // TESTS_SUPPORT_CAPTURED_LOG_H_
