// A plug-in with its own copy of the library, as an audio host would load one.

#include <cstdint>

#include "sparse_matmul/threading/debug_print.h"

namespace {

int64_t lines = 0;

}  // namespace

// Calls `host`, which is to call `print`, under a log. Returns the lines that
// came of it.
extern "C" int64_t LinesPrintedBy(void (*host)(void (*print)())) {
  sparse_matmul::DebugOptions options;
  options.sink = [](const sparse_matmul::DebugLine& /*line*/) { ++lines; };
  auto log = sparse_matmul::DebugLog::Start(options);
  host([] { sparse_matmul::DebugPrint("x[0] == {}", 42); });
  log->Flush();
  return lines;
}
