// What a node can do. Each reads and writes flat float vectors: shapes are an
// importer's business, and whatever rearranges data is a Gather.
//
// Larger layers are made of these. A convolution is a Gather of its windows and
// a Linear at several positions; softmax and layer norm are reductions and
// elementwise arithmetic.

#ifndef LAYERS_MODEL_OPS_OPERATIONS_H_
#define LAYERS_MODEL_OPS_OPERATIONS_H_

#include <cstdint>
#include <variant>
#include <vector>

#include "numerics/functions.h"
#include "sparse_matmul/internal/block_csr.h"

namespace sparse_matmul::internal {

// The largest magnitude of a fixed16 weight or input. -32768 is never used.
inline constexpr int kMaxFixed16 = 32767;
inline constexpr int kMaxInt8 = 127;  // Nor is -128.

// So few inputs are not worth packing, nor turning into integers.
inline constexpr int kThinCols = 4;

// Weights, with what it takes to read integer ones as real numbers.
struct Matrix {
  BlockCsr weights;

  // The next two are for fixed16 and int8. A weight is its integer times its
  // row's scale.
  std::vector<float> row_scales;
  // Inputs are scaled to integers in [-input_limit, input_limit]. It is from 1
  // to the type's largest, and each row's sum of magnitudes times it fits in
  // int32, so no sum can wrap.
  int input_limit = 0;

  // Empty, or a real weight for each row that is added to the one at column
  // `row % cols`. Each gate of a recurrent matrix can so keep its diagonal,
  // which would otherwise take a block in every block row.
  std::vector<float> diagonal;

  // For fixed16 and int8 with more than kThinCols: empty, or a further scale
  // for each column's weights. It is applied to the input before that is
  // rounded, so that a loud input which counts for little spoils no others.
  std::vector<float> column_scales = {};
};

// output = matrix * input + bias. The one input and one output each hold
// `positions` vectors, end to end.
struct Linear {
  Matrix matrix;
  std::vector<float> bias;  // One for each row.
  int positions = 1;
};

// No inputs, and one output that is the same at every step. It alone may hold
// numbers that are not finite, as a mask does.
struct Constant {
  std::vector<float> values;
};

// output[i] is element indices[i] of all the inputs laid end to end.
struct Gather {
  static constexpr int32_t kZero = -1;  // The index that gives 0.

  std::vector<int32_t> indices;
};

// output[i] = function(input[i]).
struct Unary {
  UnaryFunction function = UnaryFunction::kRelu;
  float alpha = 0;
  float beta = 0;
};

// output[i] = function(a[i], b[i]). Either input may instead be one number.
struct Binary {
  BinaryFunction function = BinaryFunction::kAdd;
};

// Cuts the input into as many equal runs as the output has values, and reduces
// each.
struct Reduce {
  Reduction function = Reduction::kSum;
};

// The gates of a GRU that resets after its product. The inputs are x and h, the
// products with the layer's input and with its state, and then the state. The
// first two each hold the r, z and n terms in turn. The output is
//
//   r = sigmoid(x_r + h_r)   z = sigmoid(x_z + h_z)   n = tanh(x_n + r * h_n)
//   n + z * (state - n)
struct GruCell {};

// The gates of an LSTM. The inputs are x and h, likewise, and then the cell.
// The first two each hold the i, f, g and o terms in turn. With t = x + h, the
// outputs are the hidden state and the new cell, in that order:
//
//   new_cell = sigmoid(t_f) * cell + sigmoid(t_i) * tanh(t_g)
//   hidden = sigmoid(t_o) * tanh(new_cell)
struct LstmCell {};

// Draws from the softmax of each of several equal runs of logits. The second
// input has a uniform random number in [0, 1) for each run. The output is the
// index, within its run, of the first logit at which the cumulative probability
// reaches that number.
struct Sample {};

// Picks from each of several equal runs of the first input, by the indices in
// the second. An index is rounded down, and one outside its run gives NaN.
struct Select {};

// output[i] = condition[i] > 0 ? yes[i] : no[i], with the inputs in that order.
// The side that is not chosen has no effect, even if it is NaN. Any two of the
// inputs may instead be one number.
struct Where {};

using Operation = std::variant<Linear, Constant, Gather, Unary, Binary, Reduce,
                               GruCell, LstmCell, Sample, Select, Where>;

}  // namespace sparse_matmul::internal

#endif  // LAYERS_MODEL_OPS_OPERATIONS_H_
