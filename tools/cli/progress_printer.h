// Shows progress in a way that suits both a terminal and a log.

#ifndef TOOLS_CLI_PROGRESS_PRINTER_H_
#define TOOLS_CLI_PROGRESS_PRINTER_H_

#include <ostream>

#include "absl/strings/string_view.h"

namespace sparse_matmul::internal {

// Each task is a line that grows: "Ranking blocks: 0% 10% 20%".
class ProgressPrinter {
 public:
  explicit ProgressPrinter(std::ostream& out) : out_(out) {}
  ProgressPrinter(const ProgressPrinter&) = delete;
  ProgressPrinter& operator=(const ProgressPrinter&) = delete;

  // Ends the line of a task that failed.
  ~ProgressPrinter() {
    if (shown_ < 100) out_ << '\n';
  }

  // Takes what a ProgressSink hears.
  void Show(absl::string_view task, int percent) {
    if (percent == 0) {
      out_ << task << ':';
    } else if (percent / 10 == shown_ / 10) {
      return;
    }
    shown_ = percent / 10 * 10;
    out_ << ' ' << shown_ << (shown_ == 100 ? "%\n" : "%") << std::flush;
  }

 private:
  std::ostream& out_;
  int shown_ = 100;
};

}  // namespace sparse_matmul::internal

#endif  // TOOLS_CLI_PROGRESS_PRINTER_H_
