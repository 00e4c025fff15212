// LSTM, GRU and SimpleRNN, in either direction or both.

#include "tools/import/front/layers/recurrent.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "numerics/platform/errors.h"
#include "numerics/platform/status_macros.h"
#include "tools/import/checkpoint/apply_layer.h"
#include "tools/import/front/layers/broadcast.h"
#include "tools/import/front/layers/indexing.h"
#include "tools/import/front/layers/joining.h"
#include "tools/import/front/time/time_axis.h"
#include "tools/import/keras/layers.h"

namespace sparse_matmul::internal::keras {
namespace {

using importer::Elements;

absl::StatusOr<importer::CellOptions> ReadCell(const Call& call) {
  const KerasLayer& layer = call.layer;
  LayerSpec spec{LayerKind::kLstm, {}, ""};
  if (layer.type == "GRU") {
    spec.kind = layer.Get("reset_after", false) ? LayerKind::kGruResetAfter
                                                : LayerKind::kGruResetBefore;
  } else if (layer.type == "SimpleRNN") {
    spec.kind = LayerKind::kRnnTanh;
  } else if (layer.type != "LSTM") {
    return Invalid("it wraps no LSTM, GRU or SimpleRNN");
  }
  for (const char* key : {"activation", "recurrent_activation"}) {
    SM_ASSIGN_OR_RETURN(spec.activations.emplace_back(),
                        call.ActivationAt(key));
    if (spec.activations.back().kind >= LayerKind::kSoftmax)
      return Invalid("a softmax within a cell is not supported");
  }
  SM_ASSIGN_OR_RETURN(
      Layer read, call.AsLayer(spec, {"kernel", "recurrent_kernel", "bias"}));
  return AsCell(std::get<Recurrent>(std::move(read.operation)));
}

// Returns its sequence or its last result, and then its states. `backwards`
// leaves the sequence in the input's order.
absl::StatusOr<Tensors> RunDirection(const Call& call, bool backwards) {
  importer::Context& context = call.context;
  if (call.layer.Get("time_major", false))
    return Invalid("time_major is not supported");
  SM_ASSIGN_OR_RETURN(const Tensor x,
                      ToSequence(context, call.x(), /*batch_first=*/true));
  SM_ASSIGN_OR_RETURN(importer::CellOptions cell, ReadCell(call));
  if (cell.input.cols != x.shape[2])
    return Invalid("its weights do not fit shape ",
                   importer::ShapeName(call.x().shape));
  const importer::Shape shape = {x.shape[1], cell.recurrent.cols};
  const size_t count = cell.kind == importer::CellKind::kLstm ? 2 : 1;
  // Along the time axis, `Recur` keeps the state itself.
  const bool keeps = call.layer.Get("stateful", false) && !x.has_time_on(0);
  if (call.inputs.size() != 1 && (call.inputs.size() != 1 + count || keeps))
    return Invalid("its initial state does not fit it");
  Elements states[2];
  for (size_t i = 0; i < count; ++i) {
    if (keeps) {
      states[i] =
          context.emitter.AddState(i == 0 ? cell.names.hidden : cell.names.cell,
                                   Elements(importer::Count(shape)));
    } else if (call.inputs.size() > 1) {
      if (call.inputs[1 + i]->shape != shape)
        return Invalid("its initial state does not fit it");
      states[i] = call.inputs[1 + i]->elements();
    }
  }
  SM_ASSIGN_OR_RETURN(const importer::RecurrentOutputs outputs,
                      (backwards ? importer::RecurBackwards : importer::Recur)(
                          context, x, std::move(cell), {states[0], states[1]}));
  const bool gives_sequence = call.layer.Get("return_sequences", false);
  const bool gives_state = call.layer.Get("return_state", false);
  if (outputs.final_state.empty() && (keeps || gives_state || !gives_sequence))
    return importer::NeedsFuture();
  for (size_t i = 0; keeps && i < count; ++i)
    context.emitter.SetNext(states[i], outputs.final_state[i].elements());
  Tensors results = {gives_sequence ? Transposed(outputs.sequence, {1, 0, 2})
                                    : outputs.final_state[0]};
  if (gives_state)
    results.insert(results.end(), outputs.final_state.begin(),
                   outputs.final_state.end());
  return results;
}

absl::StatusOr<Tensors> RunRecurrent(const Call& call) {
  const bool backwards = call.layer.Get("go_backwards", false);
  SM_ASSIGN_OR_RETURN(Tensors results, RunDirection(call, backwards));
  if (backwards && results[0].rank() == 3) {
    std::vector<int64_t> order = importer::Steps(results[0].shape[1], 1);
    std::reverse(order.begin(), order.end());
    results[0] = TakeIndices(results[0], 1, std::move(order));
  }
  return results;
}

absl::StatusOr<Tensors> RunBidirectional(const Call& call) {
  const std::vector<KerasLayer>& both = call.layer.layers;
  if (call.inputs.size() > 1 || both[0].Get("go_backwards", false))
    return Invalid("an initial state and go_backwards are not supported");
  SM_ASSIGN_OR_RETURN(
      Tensors results,
      RunDirection({call.context, both[0], call.inputs, call.is_keras_3},
                   false));
  call.context.emitter.set_name(call.layer.name + ".backward");
  SM_ASSIGN_OR_RETURN(
      const Tensors back,
      RunDirection({call.context, both[1], call.inputs, call.is_keras_3},
                   true));
  const auto mode = call.layer.Get<std::string>("merge_mode", "none");
  Tensor& y = results[0];
  if (mode == "concat") {
    SM_ASSIGN_OR_RETURN(
        y, Concatenate(call.context, {&y, back.data()}, y.rank() - 1));
  } else if (mode == "sum" || mode == "ave" || mode == "mul") {
    SM_ASSIGN_OR_RETURN(y, Combine(call.context,
                                   mode == "mul" ? BinaryFunction::kMultiply
                                                 : BinaryFunction::kAdd,
                                   y, back[0]));
    y = ShapedLike(
        y, call.context.emitter.Apply(BinaryFunction::kDivide, y.elements(),
                                      mode == "ave" ? 2 : 1));
  } else {
    results.insert(results.begin() + 1, back[0]);
  }
  results.insert(results.end(), back.begin() + 1, back.end());
  return results;
}

}  // namespace

LayerTable RecurrentLayers() {
  return {{"LSTM", RunRecurrent},
          {"GRU", RunRecurrent},
          {"SimpleRNN", RunRecurrent},
          {"Bidirectional", RunBidirectional}};
}

}  // namespace sparse_matmul::internal::keras
