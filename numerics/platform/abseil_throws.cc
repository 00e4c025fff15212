// The C libraries take these in place of Abseil's own. Debian compiles those
// for programs alone, so that a shared library cannot hold them.

#include <new>
#include <stdexcept>

#include "absl/base/config.h"

namespace absl {
ABSL_NAMESPACE_BEGIN
namespace base_internal {

// NOLINTBEGIN(misc-use-internal-linkage): Abseil's objects call them.
[[noreturn, gnu::weak]] void ThrowStdOutOfRange(const char* what) {
  throw std::out_of_range(what);
}
[[noreturn, gnu::weak]] void ThrowStdLengthError(const char* what) {
  throw std::length_error(what);
}
[[noreturn, gnu::weak]] void ThrowStdBadAlloc() { throw std::bad_alloc(); }
// NOLINTEND(misc-use-internal-linkage)

}  // namespace base_internal
ABSL_NAMESPACE_END
}  // namespace absl
