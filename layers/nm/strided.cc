#include "layers/nm/strided.h"

#include <cstddef>

#include "sparse_matmul/numerics/float16_types.h"

namespace sparse_matmul::internal {
namespace {

using csrblocksparse::bfloat16;
using csrblocksparse::fp16;

template <typename T>
void ReadAs(const Vectors& from, int64_t vector, int size, float* to) {
  const T* data = static_cast<const T*>(from.data);
  const int64_t first = from.offset + vector * from.stride;
  for (int i = 0; i < size; ++i) {
    to[i] = static_cast<float>(data[first + i * from.step]);
  }
}

template <typename T>
void WriteAs(const Vectors& to, int64_t vector, int size, const float* from) {
  T* data = static_cast<T*>(const_cast<void*>(to.data));
  const int64_t first = to.offset + vector * to.stride;
  const int64_t step = to.step;
  for (int i = 0; i < size; ++i) data[first + i * step] = T{from[i]};
}

}  // namespace

int64_t OffsetOf(int64_t index, absl::Span<const int64_t> shape,
                 absl::Span<const int64_t> strides) {
  int64_t offset = 0;
  for (size_t axis = shape.size(); axis-- > 0; index /= shape[axis]) {
    offset += index % shape[axis] * strides[axis];
  }
  return offset;
}

void Vectors::Read(int64_t vector, int size, float* to) const {
  switch (type) {
    case DType::kInt8:
      return ReadAs<int8_t>(*this, vector, size, to);
    case DType::kInt16:
      return ReadAs<int16_t>(*this, vector, size, to);
    case DType::kFloat16:
      return ReadAs<fp16>(*this, vector, size, to);
    default:
      return ReadAs<bfloat16>(*this, vector, size, to);
  }
}

void Vectors::Write(int64_t vector, int size, const float* from) const {
  if (type == DType::kFloat32) return WriteAs<float>(*this, vector, size, from);
  WriteAs<bfloat16>(*this, vector, size, from);
}

}  // namespace sparse_matmul::internal
