#include "layers/stand_in.h"

#include <vector>

#include "sparse_matmul/internal/number_format.h"

namespace sparse_matmul::internal {

BlockCsr StandInFor(const BlockCsr& matrix) {
  if (matrix.type != ElementType::kFloat16) return Widened(matrix);
  std::vector<float> floats(matrix.values.size() / SizeOf(matrix.type));
  ToFloats({matrix.type}, matrix.values.data(), floats.size(), floats.data());
  BlockCsr wide = matrix;
  wide.type = ElementType::kFloat32;
  wide.values.resize(floats.size() * sizeof(float));
  FromFloats(floats.data(), floats.size(), {wide.type}, wide.values.data());
  return wide;
}

}  // namespace sparse_matmul::internal
