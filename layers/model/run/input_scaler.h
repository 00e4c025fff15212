// Turns the input of a product with integer weights into integers.

#ifndef LAYERS_MODEL_RUN_INPUT_SCALER_H_
#define LAYERS_MODEL_RUN_INPUT_SCALER_H_

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <vector>

#include "layers/model/graph/matrix.h"
#include "numerics/kernels/kernel_table.h"
#include "sparse_matmul/internal/aligned_vector.h"

namespace sparse_matmul::internal {

// Where the integers of an input lie.
class RoundedLayout {
 public:
  explicit RoundedLayout(const Matrix& matrix)
      : cols_(matrix.weights.cols),
        bytes_(matrix.weights.type == ElementType::kInt8),
        halves_(matrix.input_type == InputType::kHalves),
        evened_(!matrix.column_scales.empty()) {}

  // With halves, an input becomes two vectors end to end.
  bool halves() const { return halves_; }

  // The room that one input needs.
  size_t bytes_for_input() const { return (halves_ ? 2 : 1) * size_in_bytes(); }

  // That of one vector, in whole cache lines and in integers.
  size_t size_in_bytes() const {
    return LinesFor(sizeof(int16_t)) + (evened_ ? LinesFor(sizeof(float)) : 0);
  }
  ptrdiff_t size() const {
    return static_cast<ptrdiff_t>(size_in_bytes()) / (bytes_ ? 1 : 2);
  }

  // A value that several products read is rounded once, into vectors of this
  // many floats' room. The last of them holds the value of a step.
  int floats_when_shared() const {
    return static_cast<int>((size_in_bytes() + kCacheLine) / sizeof(float));
  }
  ptrdiff_t integers_in_float() const { return bytes_ ? 4 : 2; }

 protected:
  // The bytes of the cache lines that hold an input in elements of this size.
  size_t LinesFor(size_t element) const {
    return ((cols_ + kWordsInVector) * element / kCacheLine + 1) * kCacheLine;
  }

  const int cols_;
  const bool bytes_;
  const bool halves_;
  const bool evened_;
};

// Every worker scales by the peak of the whole input, so that a result does not
// depend on how the rows are shared.
class InputScaler : public RoundedLayout {
 public:
  // `matrix` must outlive this.
  InputScaler(const Matrix& matrix, const KernelTable& kernels)
      : RoundedLayout(matrix),
        kernels_(kernels),
        column_scales_(DataOrNull(matrix.column_scales)),
        column_offsets_(DataOrNull(matrix.column_offsets)),
        limit_(static_cast<float>(matrix.input_limit)) {}

  // With halves, this many steps of the second vector make one of the first.
  float low_steps() const { return 2 * limit_; }

  // Returns the value of one integer step. If the peak is not finite that is
  // NaN, and so is every output: an infinity could have the wrong sign, and a
  // gate would then hide it.
  float Scale(const float* input, uint8_t* to) const {
    return Round(input, FindPeak(input, to), to);
  }

  // The same for several, whose results lie `bytes` apart. Each is a chain of
  // long waits, which overlap if all the peaks come first.
  void Scale(const float* inputs, ptrdiff_t stride, int count, uint8_t* to,
             size_t bytes, float* steps) const {
    for (ptrdiff_t i = 0; i < count; ++i)
      steps[i] = FindPeak(inputs + i * stride, to + i * bytes);
    for (ptrdiff_t i = 0; i < count; ++i)
      steps[i] = Round(inputs + i * stride, steps[i], to + i * bytes);
  }

 private:
  static const float* DataOrNull(const std::vector<float>& floats) {
    return floats.empty() ? nullptr : floats.data();
  }

  // Where an input lies once each column has had its scale.
  float* Evened(uint8_t* to) const {
    return reinterpret_cast<float*>(to + LinesFor(sizeof(int16_t)));
  }

  float FindPeak(const float* input, uint8_t* to) const {
    // A smaller peak would make the scale overflow.
    constexpr float kSmallestPeak = 1e-30F;
    return std::max(column_scales_ == nullptr
                        ? kernels_.max_magnitude(input, cols_)
                        : kernels_.even_out(input, column_offsets_,
                                            column_scales_, cols_, Evened(to)),
                    kSmallestPeak);
  }

  float Round(const float* input, float peak, uint8_t* to) const {
    if (column_scales_ != nullptr) input = Evened(to);
    auto* const words = reinterpret_cast<int16_t*>(to);
    if (bytes_) {
      kernels_.quantize_bytes(input, cols_, limit_ / peak, to);
    } else if (halves_) {
      kernels_.quantize_halves(input, cols_, limit_ / peak, low_steps(), words,
                               words + size());
    } else {
      kernels_.quantize(input, cols_, limit_ / peak, words);
    }
    return std::isfinite(peak) ? peak / limit_
                               : std::numeric_limits<float>::quiet_NaN();
  }

  const KernelTable& kernels_;
  const float* const column_scales_;
  const float* const column_offsets_;
  const float limit_;
};

}  // namespace sparse_matmul::internal

#endif  // LAYERS_MODEL_RUN_INPUT_SCALER_H_
