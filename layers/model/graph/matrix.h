// The weights of an operation that multiplies.

#ifndef LAYERS_MODEL_GRAPH_MATRIX_H_
#define LAYERS_MODEL_GRAPH_MATRIX_H_

#include <cstdint>
#include <vector>

#include "sparse_matmul/internal/block_csr.h"

namespace sparse_matmul::internal {

// The largest magnitude of a fixed16 weight or input. -32768 is never used.
inline constexpr int kMaxFixed16 = 32767;
inline constexpr int kMaxInt8 = 127;

// The magnitude of an integer type's lowest weight. Only int8x16, which is
// widened before it is multiplied, may have -128.
constexpr int LargestNegative(ElementType type) {
  if (type == ElementType::kInt8x16) return kMaxInt8 + 1;
  return type == ElementType::kInt8 ? kMaxInt8 : kMaxFixed16;
}

// So few inputs are not worth packing, nor turning into integers.
inline constexpr int kThinCols = 4;

// What a product multiplies its weights by. Model files hold these numbers.
enum class InputType : uint8_t {
  kAsWeights,  // The integers or floats that the weights' type implies.
  // For fixed16: two integers for each input, the second of which holds what
  // the first rounded off. That leaves the weights more of the sum's 31 bits
  // too, and they are still fetched only once.
  kHalves,
};

// Weights, with what it takes to read integer ones as real numbers.
struct Matrix {
  BlockCsr weights;

  // The next two are for integer weights. A weight is its integer times its
  // row's scale.
  std::vector<float> row_scales;
  // Inputs are scaled to integers in [-input_limit, input_limit]. It is from 1
  // to the input's largest, and each row's sum of magnitudes times it fits in
  // int32, so no sum can wrap.
  int input_limit = 0;

  // Empty, or a real weight for each row that is added to the one at column
  // `row % cols`. Each gate of a recurrent matrix can so keep its diagonal,
  // which would otherwise take a block in every block row.
  std::vector<float> diagonal;

  // For integer weights with more than kThinCols: empty, or a further scale
  // for each column's weights. It is applied to the input before that is
  // rounded, so that a loud input which counts for little spoils no others.
  std::vector<float> column_scales = {};

  // Any other needs more than kThinCols.
  InputType input_type = InputType::kAsWeights;

  // Only with column scales: empty, or what is taken from each input before its
  // scale. The bias makes up for it. The diagonal reads the inputs as they are.
  std::vector<float> column_offsets = {};
};

// Whether one conversion of an input to integers would serve both, were their
// input limits equal.
inline bool RoundInputsAlike(const Matrix& a, const Matrix& b) {
  const auto is_plain = [](const Matrix& m) {
    return IsInteger(m.weights.type) && m.weights.cols > kThinCols &&
           m.input_type == InputType::kAsWeights && m.diagonal.empty();
  };
  return is_plain(a) && is_plain(b) && a.weights.cols == b.weights.cols &&
         (a.weights.type == ElementType::kInt8) ==
             (b.weights.type == ElementType::kInt8) &&
         a.column_scales == b.column_scales &&
         a.column_offsets == b.column_offsets;
}

}  // namespace sparse_matmul::internal

#endif  // LAYERS_MODEL_GRAPH_MATRIX_H_
