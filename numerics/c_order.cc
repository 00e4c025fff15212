#include "numerics/c_order.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>

namespace sparse_matmul::internal {
namespace {

// The axes before `outer` are walked, and each of their elements is a run of
// adjacent bytes.
struct Walk {
  const TensorView& view;
  ptrdiff_t element_bytes;
  int outer;
  ptrdiff_t run_bytes;

  char* Copy(int axis, const char* from, char* to) const {
    if (axis == outer) return std::copy_n(from, run_bytes, to);
    for (int64_t i = 0; i < view.shape()[axis]; ++i)
      to = Copy(axis + 1, from + i * view.strides()[axis] * element_bytes, to);
    return to;
  }
};

}  // namespace

char* CopyInCOrder(const TensorView& from, char* to) {
  if (from.size() == 0) return to;
  int outer = from.rank();
  int64_t run = 1;
  while (outer > 0 && from.strides()[outer - 1] == run)
    run *= from.shape()[--outer];
  const auto size = static_cast<ptrdiff_t>(DTypeSize(from.type()));
  return Walk{from, size, outer, static_cast<ptrdiff_t>(run * size)}.Copy(
      0, static_cast<const char*>(from.data()), to);
}

}  // namespace sparse_matmul::internal
