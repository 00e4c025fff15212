// Matchers for absl::Status and absl::StatusOr.

#ifndef TESTS_SUPPORT_STATUS_MATCHERS_H_
#define TESTS_SUPPORT_STATUS_MATCHERS_H_

#include <string>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "gmock/gmock.h"

namespace sparse_matmul::internal {

inline absl::Status StatusOf(const absl::Status& status) { return status; }

template <typename T>
absl::Status StatusOf(const absl::StatusOr<T>& result) {
  return result.status();
}

MATCHER(IsOk, "") {
  *result_listener << StatusOf(arg);
  return arg.ok();
}

// An error whose message contains `text`.
MATCHER_P(FailsWith, text, "") {
  const absl::Status status = StatusOf(arg);
  *result_listener << status;
  return !status.ok() &&
         std::string(status.message()).find(text) != std::string::npos;
}

}  // namespace sparse_matmul::internal

#endif  // TESTS_SUPPORT_STATUS_MATCHERS_H_
