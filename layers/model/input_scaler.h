// Turns the input of a product with integer weights into integers.

#ifndef LAYERS_MODEL_INPUT_SCALER_H_
#define LAYERS_MODEL_INPUT_SCALER_H_

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "layers/model/operations.h"
#include "numerics/kernels/kernel_table.h"
#include "sparse_matmul/internal/aligned_vector.h"

namespace sparse_matmul::internal {

// Every worker scales by the peak of the whole input, so that a result does not
// depend on how the rows are shared.
class InputScaler {
 public:
  InputScaler(const Matrix& matrix, const KernelTable& kernels)
      : kernels_(kernels),
        cols_(matrix.weights.cols),
        limit_(static_cast<float>(matrix.input_limit)),
        bytes_(matrix.weights.type == ElementType::kInt8) {}

  // The room that one input needs, in whole cache lines and in integers.
  size_t size_in_bytes() const {
    return ((cols_ + kWordsInVector) * sizeof(int16_t) / kCacheLine + 1) *
           kCacheLine;
  }
  ptrdiff_t size() const {
    return static_cast<ptrdiff_t>(size_in_bytes()) / (bytes_ ? 1 : 2);
  }

  // Returns the value of one integer step. That
  // is not finite, and so neither is any output, if the peak is not.
  float Scale(const float* input, uint8_t* to) const {
    // A smaller peak would make the scale overflow.
    constexpr float kSmallestPeak = 1e-30F;
    const float peak =
        std::max(kernels_.max_magnitude(input, cols_), kSmallestPeak);
    if (bytes_) {
      kernels_.quantize_bytes(input, cols_, limit_ / peak, to);
    } else {
      kernels_.quantize(input, cols_, limit_ / peak,
                        reinterpret_cast<int16_t*>(to));
    }
    return peak / limit_;
  }

 private:
  const KernelTable& kernels_;
  const int cols_;
  const float limit_;
  const bool bytes_;
};

}  // namespace sparse_matmul::internal

#endif  // LAYERS_MODEL_INPUT_SCALER_H_
