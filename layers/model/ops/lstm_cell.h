#ifndef LAYERS_MODEL_OPS_LSTM_CELL_H_
#define LAYERS_MODEL_OPS_LSTM_CELL_H_

#include "layers/model/ops/declare.h"

namespace sparse_matmul::schema {
struct LstmCell;
}  // namespace sparse_matmul::schema

namespace sparse_matmul::internal {

// The gates of an LSTM. The inputs are x and h, as a GruCell's are, and then
// the cell. The first two each hold the i, f, g and o terms in turn. With t = x
// + h, the outputs are the hidden state and the new cell, in that order:
//
//   new_cell = sigmoid(t_f) * cell + sigmoid(t_i) * tanh(t_g)
//   hidden = sigmoid(t_o) * tanh(new_cell)
struct LstmCell {};

const Definition<LstmCell, schema::LstmCell>& DefinitionOf(
    const LstmCell& cell);

}  // namespace sparse_matmul::internal

#endif  // LAYERS_MODEL_OPS_LSTM_CELL_H_
