// Writes spans of time in Chrome's trace format, which Perfetto opens.

#ifndef TOOLS_CLI_CHROME_TRACE_H_
#define TOOLS_CLI_CHROME_TRACE_H_

#include <chrono>
#include <string>
#include <vector>

namespace sparse_matmul::internal {

// Those of one worker nest, or do not overlap.
struct ChromeSpan {
  std::string name;
  const char* category;
  int worker;
  std::chrono::nanoseconds start;
  std::chrono::nanoseconds end;
  const char* operation = nullptr;  // That of a layer.
};

// The JSON, with a track for each worker and time counted from the first span.
std::string ToChromeTrace(const std::string& title,
                          std::vector<ChromeSpan> spans);

}  // namespace sparse_matmul::internal

#endif  // TOOLS_CLI_CHROME_TRACE_H_
