#include "numerics/platform/logging.h"

#include <cstdio>
#include <cstdlib>
#include <mutex>

#include "sparse_matmul/internal/require.h"

namespace {

struct Sink {
  smm_log_callback callback = nullptr;
  void* context = nullptr;
};

std::mutex sink_mutex;
Sink the_sink;

Sink CurrentSink() {
  const std::lock_guard<std::mutex> lock(sink_mutex);
  return the_sink;
}

}  // namespace

void smm_set_log_callback(smm_log_callback callback, void* context) {
  const std::lock_guard<std::mutex> lock(sink_mutex);
  the_sink = {callback, context};
}

namespace sparse_matmul::internal {

void Log(smm_log_level level, const char* text) {
  const Sink sink = CurrentSink();
  if (sink.callback != nullptr) {
    sink.callback(level, text, sink.context);
  } else if (level != SMM_LOG_ERROR) {
    (void)std::fprintf(stderr, "sparse_matmul: %s\n", text);
  }
}

void Fail(const char* message) {
  Log(SMM_LOG_FATAL, message);
  std::abort();
}

}  // namespace sparse_matmul::internal
