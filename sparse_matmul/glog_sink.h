// Sends the library's messages to glog. An app that includes this links glog.

#ifndef SPARSE_MATMUL_GLOG_SINK_H_
#define SPARSE_MATMUL_GLOG_SINK_H_

#include <string_view>

#include "glog/logging.h"
#include "sparse_matmul/log.h"

namespace sparse_matmul {

inline void LogToGlog() {
  const auto write = [](smm_log_level level, const char* text, void*) {
    LOG_IF(WARNING, level == SMM_LOG_WARNING) << text;
    LOG_IF(ERROR, level == SMM_LOG_ERROR) << text;
    LOG_IF(FATAL, level == SMM_LOG_FATAL) << text;
    if (level != SMM_LOG_INFO) return;
    // glog would cut a long line short, so it gets several, split at spaces.
    constexpr size_t kLongest = 16'000;
    for (std::string_view rest = text; !rest.empty();) {
      size_t size = rest.size();
      if (size > kLongest) {
        const size_t space = rest.rfind(' ', kLongest);
        size = space != std::string_view::npos ? space + 1 : kLongest;
      }
      LOG(INFO) << rest.substr(0, size);
      rest.remove_prefix(size);
    }
  };
  smm_set_log_callback(write, nullptr);
}

}  // namespace sparse_matmul

#endif  // SPARSE_MATMUL_GLOG_SINK_H_
