#include "layers/model/graph/checks.h"

#include <algorithm>
#include <cmath>

#include "numerics/platform/errors.h"
#include "numerics/platform/status_macros.h"

namespace sparse_matmul::internal {

absl::Status CheckCount(const char* what, size_t given, size_t count) {
  if (given == count) return absl::OkStatus();
  return Invalid(what, " has ", given, " values instead of ", count);
}

absl::Status CheckFloats(const char* what, absl::Span<const float> numbers,
                         size_t count) {
  SM_RETURN_IF_ERROR(CheckCount(what, numbers.size(), count));
  for (size_t i = 0; i < count; ++i) {
    if (!std::isfinite(numbers[i])) {
      return Invalid(what, " is ", NonFiniteName(numbers[i]), " at index ", i);
    }
  }
  return absl::OkStatus();
}

absl::Status CheckFunction(int function, int count) {
  if (function < count) return absl::OkStatus();
  return Invalid("function ", function, " is unknown");
}

int64_t NodeSizes::WholeRuns() const {
  const int64_t run = inputs.empty() ? 0 : inputs[0] / output();
  return std::max<int64_t>(run, 1) * output();
}

absl::Status NodeSizes::Expect(
    const std::vector<int64_t>& wanted_inputs,
    const std::vector<int64_t>& wanted_outputs) const {
  if (inputs == wanted_inputs && outputs == wanted_outputs)
    return absl::OkStatus();
  return Invalid("it maps sizes ", Bracketed(wanted_inputs), " to ",
                 Bracketed(wanted_outputs), ", but is given ",
                 Bracketed(inputs), " and ", Bracketed(outputs));
}

}  // namespace sparse_matmul::internal
