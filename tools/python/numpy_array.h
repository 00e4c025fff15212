// Reads NumPy arrays in place, in a few nanoseconds. The buffer protocol and
// DLPack describe an array afresh at each call, which takes longer than a step
// of a small model.

#ifndef TOOLS_PYTHON_NUMPY_ARRAY_H_
#define TOOLS_PYTHON_NUMPY_ARRAY_H_

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "absl/types/span.h"
#include "nanobind/nanobind.h"

namespace sparse_matmul::internal {

// Must come before the rest.
void ImportNumpy();

// Whether it is a numpy.ndarray, and no subclass, of native and aligned values.
bool IsNativeArray(nanobind::handle object);

// A numpy.ndarray, and no subclass, of native and aligned float32 in C order.
struct PlainArray {
  absl::Span<const intptr_t> shape;
  absl::Span<float> values;
  bool writable = false;
};

// Nothing for any other object. The result points into `object`.
std::optional<PlainArray> AsPlainArray(nanobind::handle object);

// The same, but any other object raises TypeError.
PlainArray RequirePlainArray(nanobind::handle object);

// The values of a plain array, which must be writable.
absl::Span<float> RequireWritable(nanobind::handle object);

// Copies a numpy.ndarray that has one axis of `size` values, which are native
// and aligned float32 or float64 at any stride. Empty for any other object.
std::vector<float> CopyVector(nanobind::handle object, size_t size);

}  // namespace sparse_matmul::internal

#endif  // TOOLS_PYTHON_NUMPY_ARRAY_H_
