#ifndef LAYERS_MODEL_OPS_SCAN_H_
#define LAYERS_MODEL_OPS_SCAN_H_

#include "layers/model/ops/declare.h"
#include "layers/model/ops/linear.h"

namespace sparse_matmul::schema {
struct Scan;
}  // namespace sparse_matmul::schema

namespace sparse_matmul::internal {

// Runs a GruCell or an LstmCell along sequences that lie within the step.
//
// Its inputs are the x terms, as [steps, batch, gates * units], the first
// hidden state, as [batch, units], and the first cell of an LSTM. Its outputs
// are every hidden state, as [steps, batch, units], and the last cell of an
// LSTM.
struct Scan {
  int units() const { return recurrent.matrix.weights.cols; }
  bool is_lstm() const { return recurrent.matrix.weights.rows == 4 * units(); }

  // It gives the h terms, and has a position for each step of each sequence.
  Linear recurrent;
  int batch = 1;
};

const Definition<Scan, schema::Scan>& DefinitionOf(const Scan& scan);

}  // namespace sparse_matmul::internal

#endif  // LAYERS_MODEL_OPS_SCAN_H_
