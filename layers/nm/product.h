// What a device does for NmEngine: a 2:4 matrix times finite floats.

#ifndef LAYERS_NM_PRODUCT_H_
#define LAYERS_NM_PRODUCT_H_

#include <cstdint>
#include <memory>
#include <optional>

#include "absl/status/status.h"
#include "layers/nm/strided.h"
#include "numerics/kernels/kernel_table.h"
#include "sparse_matmul/layers/nm_matrix.h"
#include "sparse_matmul/numerics/tensor.h"

namespace sparse_matmul::internal {

// The sizes of the dense matrix.
struct NmShape {
  int rows = 0;
  int cols = 0;
};

// A matrix that has passed its checks, and is not empty.
struct NmWeights {
  // The dense column of value number `kept` in a row.
  int ColumnOf(int row, unsigned kept) const {
    return static_cast<int>(kept / 2 * 4 +
                            (metadata.Word(row, kept / 8) >> kept % 8 * 2 & 3));
  }

  Vectors values;
  Vectors metadata;
};

class NmProduct {
 public:
  virtual ~NmProduct() = default;

  // Replaces the matrix. As floats, its values have no bit set but `used_bits`.
  // It may throw std::bad_alloc.
  virtual absl::Status Load(const NmWeights& weights, uint32_t used_bits) = 0;

  // The columns of each array lie end to end. The input's came from `type`.
  virtual absl::Status Multiply(const float* input, DType type, int columns,
                                float* output) = 0;

  virtual int threads() const = 0;
};

// The bits of a float that bfloat16 has no room for.
inline constexpr uint32_t kPastBfloat16 = 0xFFFF;

absl::Status NewCpuProduct(NmShape shape, const NmPlacement& placement,
                           const KernelTable& kernels,
                           std::unique_ptr<NmProduct>& product);

// `Multiply` is given at most `max_columns`, and only `input_type` if it is
// set.
absl::Status NewGpuProduct(NmShape shape, std::optional<DType> input_type,
                           int max_columns,
                           std::unique_ptr<NmProduct>& product);

}  // namespace sparse_matmul::internal

#endif  // LAYERS_NM_PRODUCT_H_
