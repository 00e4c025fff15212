// Checks on the calling program, cheap enough for the step path. Bad data gets
// an absl::Status instead.

#ifndef SPARSE_MATMUL_INTERNAL_REQUIRE_H_
#define SPARSE_MATMUL_INTERNAL_REQUIRE_H_

#include "sparse_matmul/export.h"

namespace sparse_matmul::internal {

// Logs `message` and aborts.
[[noreturn]] SPARSE_MATMUL_EXPORT void Fail(const char* message);

inline void Require(bool condition, const char* message) {
  if (!condition) Fail(message);
}

}  // namespace sparse_matmul::internal

#endif  // SPARSE_MATMUL_INTERNAL_REQUIRE_H_
