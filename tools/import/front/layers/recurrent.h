// Recurrent layers: one step of a cell along the time axis, or one for each
// element of a sequence that lies within the step.

#ifndef TOOLS_IMPORT_FRONT_LAYERS_RECURRENT_H_
#define TOOLS_IMPORT_FRONT_LAYERS_RECURRENT_H_

#include <vector>

#include "absl/status/statusor.h"
#include "tools/import/front/context.h"
#include "tools/import/front/layers/cell.h"
#include "tools/import/front/tensor.h"

namespace sparse_matmul::internal::importer {

// Arranges a layer's input as [sequence, batch, features], if a stream can
// follow it.
absl::StatusOr<Tensor> ToSequence(const Context& context, Tensor x,
                                  bool batch_first);

struct RecurrentOutputs {
  Tensor sequence;  // [sequence, batch, size]
  // The hidden state and then an LSTM's cell, each [batch, size]. There are
  // none if they would follow frames that no step has.
  std::vector<Tensor> final_state;
};

// `x` is as `ToSequence` leaves it. `memory` is the initial state, of which an
// empty part is zero. Along the time axis, a constant part becomes state.
absl::StatusOr<RecurrentOutputs> Recur(const Context& context, const Tensor& x,
                                       CellOptions options,
                                       Cell::Memory memory);

// The same from the last element to the first, which a stream cannot do along
// the time axis.
absl::StatusOr<RecurrentOutputs> RecurBackwards(const Context& context,
                                                const Tensor& x,
                                                CellOptions options,
                                                Cell::Memory memory);

}  // namespace sparse_matmul::internal::importer

#endif  // TOOLS_IMPORT_FRONT_LAYERS_RECURRENT_H_
