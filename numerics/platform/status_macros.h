// Early returns for absl::Status, which Abseil itself does not ship.

#ifndef NUMERICS_PLATFORM_STATUS_MACROS_H_
#define NUMERICS_PLATFORM_STATUS_MACROS_H_

#include <utility>

#include "absl/status/status.h"

#define SM_RETURN_IF_ERROR(expression)                          \
  if (absl::Status sm_status = (expression); !sm_status.ok()) { \
    return sm_status;                                           \
  }                                                             \
  static_assert(true, "A semicolon follows")

#define SM_ASSIGN_OR_RETURN(target, expression) \
  SM_ASSIGN_OR_RETURN_AS(SM_JOIN(sm_result_, __LINE__), target, expression)

// NOLINTBEGIN(bugprone-macro-parentheses): `target` may be a declaration.
#define SM_ASSIGN_OR_RETURN_AS(result, target, expression) \
  auto result = (expression);                              \
  if (!result.ok()) return result.status();                \
  target = *std::move(result)
// NOLINTEND(bugprone-macro-parentheses)

#define SM_JOIN(a, b) SM_JOIN_EXPANDED(a, b)
#define SM_JOIN_EXPANDED(a, b) a##b

#endif  // NUMERICS_PLATFORM_STATUS_MACROS_H_
