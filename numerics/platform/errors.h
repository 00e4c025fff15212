// Builds error messages of the form "file: place: cause".

#ifndef NUMERICS_PLATFORM_ERRORS_H_
#define NUMERICS_PLATFORM_ERRORS_H_

#include <cmath>
#include <cstdint>
#include <string>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/string_view.h"
#include "absl/types/span.h"

namespace sparse_matmul::internal {

// Turns an error's "cause" into "context: cause". Success passes through, as
// does everything if there is no context.
inline absl::Status InContext(absl::string_view context, absl::Status status) {
  if (status.ok() || context.empty()) return status;
  return {status.code(), absl::StrCat(context, ": ", status.message())};
}

template <typename T>
absl::StatusOr<T> InContext(absl::string_view context,
                            absl::StatusOr<T> result) {
  if (result.ok()) return result;
  return InContext(context, result.status());
}

// An InvalidArgument error whose message is the concatenation of `pieces`.
template <typename... Pieces>
absl::Status Invalid(const Pieces&... pieces) {
  return absl::InvalidArgumentError(absl::StrCat(pieces...));
}

// `kind "name"`. Names come from files, so control characters are escaped.
inline std::string Describe(absl::string_view kind, absl::string_view name) {
  return absl::StrCat(kind, " \"", absl::Utf8SafeCEscape(name), "\"");
}

// A shape or an index, as "[3, 4]".
inline std::string Bracketed(absl::Span<const int64_t> numbers) {
  std::string text = "[";
  for (const int64_t number : numbers)
    absl::StrAppend(&text, text.size() > 1 ? ", " : "", number);
  return text += ']';
}

// Completes "the weight is ..." for a value that is not finite.
inline const char* NonFiniteName(double value) {
  return std::isnan(value) ? "NaN" : "infinite";
}

}  // namespace sparse_matmul::internal

#endif  // NUMERICS_PLATFORM_ERRORS_H_
