#ifndef LAYERS_MODEL_OPS_GRU_CELL_H_
#define LAYERS_MODEL_OPS_GRU_CELL_H_

#include "layers/model/ops/declare.h"

namespace sparse_matmul::schema {
struct GruCell;
}  // namespace sparse_matmul::schema

namespace sparse_matmul::internal {

// The gates of a GRU that resets after its product. The inputs are x and h, the
// products with the layer's input and with its state, and then the state. The
// first two each hold the r, z and n terms in turn. The output is
//
//   r = sigmoid(x_r + h_r)   z = sigmoid(x_z + h_z)   n = tanh(x_n + r * h_n)
//   n + z * (state - n)
struct GruCell {};

const Definition<GruCell, schema::GruCell>& DefinitionOf(const GruCell& cell);

}  // namespace sparse_matmul::internal

#endif  // LAYERS_MODEL_OPS_GRU_CELL_H_
