// Reads and writes the caller's arrays, whatever their types and strides.

#ifndef LAYERS_NM_STRIDED_H_
#define LAYERS_NM_STRIDED_H_

#include <cstdint>

#include "absl/types/span.h"
#include "sparse_matmul/numerics/tensor.h"

namespace sparse_matmul::internal {

// How many elements into an array is number `index` of them, in C order.
int64_t OffsetOf(int64_t index, absl::Span<const int64_t> shape,
                 absl::Span<const int64_t> strides);

// The vectors of a matrix: the rows of the sparse side and of its metadata, or
// the columns of an input or an output. The strides count elements.
struct Vectors {
  // Converts to floats, exactly, from int8, int16, float16 or bfloat16.
  void Read(int64_t vector, int size, float* to) const;

  // Converts to float32 or bfloat16. The array must be the caller's to write.
  void Write(int64_t vector, int size, const float* from) const;

  // For metadata.
  uint16_t Word(int64_t vector, int64_t index) const {
    return static_cast<const uint16_t*>(
        data)[offset + vector * stride + index * step];
  }

  DType type;
  const void* data;
  int64_t offset;  // Of the first element.
  int64_t stride;  // From one vector to the next.
  int64_t step;    // Within a vector.
};

}  // namespace sparse_matmul::internal

#endif  // LAYERS_NM_STRIDED_H_
