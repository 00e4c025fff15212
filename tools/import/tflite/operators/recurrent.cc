// The fused layers, which keep their state in variable tensors.

#include "tools/import/front/layers/recurrent.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "numerics/platform/errors.h"
#include "numerics/platform/status_macros.h"
#include "tools/import/front/layers/activations.h"
#include "tools/import/front/layers/broadcast.h"
#include "tools/import/front/layers/convolution.h"
#include "tools/import/front/layers/indexing.h"
#include "tools/import/front/layers/joining.h"
#include "tools/import/front/layers/product.h"
#include "tools/import/front/layers/quantisation.h"
#include "tools/import/front/layers/reduction.h"
#include "tools/import/front/time/time_axis.h"
#include "tools/import/tflite/call.h"

namespace sparse_matmul::internal::importer::tflite_reader {
namespace {

// Positions among an LSTM's inputs. Its gates are in our order.
constexpr size_t kInputWeights = 1;
constexpr size_t kRecurrentWeights = 5;
constexpr size_t kPeepholes = 9;  // For the gates i, f and o.
constexpr size_t kBiases = 12;
constexpr size_t kProjection = 16;
constexpr size_t kHidden = 18;
constexpr size_t kCell = 19;
constexpr size_t kLayerNorms = 20;

absl::StatusOr<Elements> ReadStored(const Call& call, size_t i,
                                    const Shape& shape) {
  SM_ASSIGN_OR_RETURN(Elements elements, call.List(i));
  if (call.input(i).shape == shape && !elements.empty() &&
      !call.input(i).integral)
    return elements;
  return Invalid("its ", Describe("input", call.declared(i).name),
                 " does not hold real numbers in shape ", ShapeName(shape));
}

// Joins the inputs at these distances from `first`. Without the input gate's,
// that gate is one less the forget gate, which negated weights give.
absl::StatusOr<Elements> ReadGates(const Call& call, size_t first,
                                   const Shape& shape,
                                   const std::vector<size_t>& gates = {0, 1, 2,
                                                                       3}) {
  Elements all;
  for (const size_t gate : gates) {
    const bool coupled = gate == 0 && !call.has(kInputWeights);
    SM_ASSIGN_OR_RETURN(Elements part,
                        ReadStored(call, first + (coupled ? 1 : gate), shape));
    if (coupled)
      part = call.context.emitter.Apply(BinaryFunction::kMultiply, part, -1);
    all.insert(all.end(), part.begin(), part.end());
  }
  return all;
}

Interval Limited(Interval range, float clip) {
  if (!(clip > 0)) return range;
  return {std::clamp(range.low, -clip, clip),
          std::clamp(range.high, -clip, clip)};
}

absl::StatusOr<CellOptions> ReadLstm(const Call& call, int64_t features) {
  const auto& options = OrDefault(call.table().options_as_Lstm());
  if (options.is_diagonal() || call.has(kLayerNorms + 1))
    return Invalid("diagonal weights and layer norms are not supported");
  const size_t sizer = kRecurrentWeights + 1;
  if (!call.has(sizer) || call.input(sizer).rank() != 2)
    return Invalid("its recurrent weights are missing");
  const int64_t size = call.input(sizer).shape[0];
  const int64_t hidden = call.input(sizer).shape[1];
  CellOptions cell;
  cell.kind = CellKind::kLstm;
  SM_ASSIGN_OR_RETURN(const Elements input,
                      ReadGates(call, kInputWeights, {size, features}));
  SM_ASSIGN_OR_RETURN(const Elements recurrent,
                      ReadGates(call, kRecurrentWeights, {size, hidden}));
  SM_ASSIGN_OR_RETURN(const Elements bias, ReadGates(call, kBiases, {size}));
  cell.input = {1, 4 * size, features, Floats(input), Floats(bias)};
  cell.recurrent = {1, 4 * size, hidden, Floats(recurrent), {}};
  if (call.has(kPeepholes + 1)) {
    SM_ASSIGN_OR_RETURN(cell.peepholes,
                        ReadGates(call, kPeepholes, {size}, {0, 2, 1}));
  }
  cell.hidden_range = call.declared(kHidden).range;
  if (call.has(kProjection) || hidden != size) {
    SM_ASSIGN_OR_RETURN(const Elements weights,
                        ReadStored(call, kProjection, {hidden, size}));
    Elements offsets;
    if (call.has(kProjection + 1)) {
      SM_ASSIGN_OR_RETURN(offsets, ReadStored(call, kProjection + 1, {hidden}));
    }
    cell.projection = {1, hidden, size, Floats(weights), Floats(offsets)};
    cell.hidden_range = Limited(cell.hidden_range, options.projection_clip());
  }
  cell.cell_range = Limited(call.declared(kCell).range, options.cell_clip());
  if (call.declared(0).type == schema::Type::Int8) {
    // Its gates' sums are 16 bits, of which 12 are a fraction.
    cell.input_range = RangeOf({16, true}, 0x1p-12F, 0);
    call.context.findings.has_clamps = true;
  } else if (options.function() == schema::Function::Relu) {
    const Activation relu = ActivationNamed("Relu");
    cell.activations = {ActivationNamed("Sigmoid"), relu, relu};
  } else if (options.function() != schema::Function::Tanh) {
    return Invalid("its activation is not supported");
  }
  return cell;
}

// The variable tensor that is input `i`. Converters give several one name.
std::string VariableAt(const Call& call, size_t i) {
  return absl::StrCat(call.declared(i).name, ".",
                      &call.graph - call.session.file.subgraphs.data(), ".",
                      call.node.inputs[i]);
}

// What a fused layer has kept in input `i`, which has this shape.
absl::StatusOr<Tensor> Recall(const Call& call, size_t i, const Shape& shape) {
  SM_RETURN_IF_ERROR(call.context.CheckSize(shape));
  if (call.session.stands_alone) return Tensor(shape, Elements(Count(shape)));
  SM_ASSIGN_OR_RETURN(
      Tensor kept,
      call.session.variables.Read(call.context, VariableAt(call, i), shape));
  if (kept.shape != shape)
    return Invalid("its state does not have shape ", ShapeName(shape));
  return kept;
}

absl::Status RequireVariable(const Call& call, size_t i) {
  if (i < call.inputs.size() && call.node.inputs[i] != kLeftOut &&
      call.declared(i).is_variable)
    return absl::OkStatus();
  return Invalid("input ", i, " is no variable");
}

absl::Status RunLstm(Call& call) {
  SM_RETURN_IF_ERROR(RequireVariable(call, kHidden));
  SM_RETURN_IF_ERROR(RequireVariable(call, kCell));
  const bool batch_first =
      !OrDefault(call.table().options_as_Lstm()).time_major();
  SM_ASSIGN_OR_RETURN(const Tensor x,
                      ToSequence(call.context, call.input(0), batch_first));
  SM_ASSIGN_OR_RETURN(CellOptions cell, ReadLstm(call, x.shape[2]));
  // Along the time axis, `Recur` keeps the state itself.
  const bool keeps = !x.has_time_on(0) && !call.session.stands_alone;
  Cell::Memory memory;
  if (keeps) {
    if (x.time) return LosesTime("its batch is the time axis");
    SM_ASSIGN_OR_RETURN(
        const Tensor hidden,
        Recall(call, kHidden, {x.shape[1], cell.recurrent.cols}));
    SM_ASSIGN_OR_RETURN(
        const Tensor cells,
        Recall(call, kCell, {x.shape[1], cell.recurrent.rows / 4}));
    memory = {hidden.elements(), cells.elements()};
    if (x.shape[0] > 1) {
      call.context.Note(
          "keeps its state from one sequence to the next, as in LiteRT. "
          "--time-axis INPUT=none starts each afresh");
    }
  }
  SM_ASSIGN_OR_RETURN(
      const RecurrentOutputs outputs,
      Recur(call.context, x, std::move(cell), std::move(memory)));
  for (size_t i = 0; keeps && i < outputs.final_state.size(); ++i) {
    SM_RETURN_IF_ERROR(call.session.variables.Assign(
        call.context, VariableAt(call, kHidden + i), outputs.final_state[i]));
  }
  return call.Yield(batch_first ? Transposed(outputs.sequence, {1, 0, 2})
                                : outputs.sequence);
}

// Each filter has weights for the features, and then for its own last results.
// A unit is the sum of as many filters as the rank.
absl::Status RunSvdf(Call& call) {
  constexpr size_t kHistory = 4;
  SM_RETURN_IF_ERROR(RequireVariable(call, kHistory));
  const auto& options = OrDefault(call.table().options_as_Svdf());
  const Tensor& x = call.input(0);
  const int64_t rank = options.integer();
  if (x.time) return NeedsOneFrame();
  if (x.rank() != 2 || call.input(2).rank() != 2 || rank < 1 ||
      call.input(2).shape[0] % rank != 0)
    return Invalid("its weights do not fit its rank or its input");
  const int64_t batch = x.shape[0];
  const int64_t filters = call.input(2).shape[0];
  const int64_t taps = call.input(2).shape[1];
  SM_ASSIGN_OR_RETURN(const Elements by_feature,
                      ReadStored(call, 1, {filters, x.shape[1]}));
  SM_ASSIGN_OR_RETURN(const Elements by_time,
                      ReadStored(call, 2, {filters, taps}));
  SM_ASSIGN_OR_RETURN(
      Tensor newest,
      FullyConnected(call.context, x,
                     {1, filters, x.shape[1], Floats(by_feature), {}}));
  if (const Interval range = call.declared(kHistory).range; !range.is_all())
    newest = ShapedLike(newest, Clamp(call.context, newest.elements(), range));
  newest.shape = {batch, 1, filters};
  SM_ASSIGN_OR_RETURN(const Tensor past,
                      Recall(call, kHistory, {batch, taps - 1, filters}));
  SM_ASSIGN_OR_RETURN(const Tensor all,
                      Concatenate(call.context, {&past, &newest}, 1));
  SM_ASSIGN_OR_RETURN(const Tensor next,
                      SliceAxis(call.context, all, 1, Element::Integer(1),
                                Element::Integer(taps), 1));
  SM_RETURN_IF_ERROR(call.session.variables.Assign(
      call.context, VariableAt(call, kHistory), next));
  SM_ASSIGN_OR_RETURN(
      Tensor y,
      Convolve(call.context, Transposed(all, {0, 2, 1}),
               {{filters, 1, taps}, by_time}, nullptr, {{}, filters}));
  y.shape = {batch, filters / rank, rank};
  SM_ASSIGN_OR_RETURN(y, ReduceAxes(call.context, y, Statistic::kSum, {2},
                                    /*keep_axes=*/false));
  if (call.has(3)) {
    SM_ASSIGN_OR_RETURN(const Elements bias,
                        ReadStored(call, 3, {filters / rank}));
    SM_ASSIGN_OR_RETURN(y, Combine(call.context, BinaryFunction::kAdd, y,
                                   {{filters / rank}, bias}));
  }
  // LiteRT's integer kernel leaves the activation to the range of its result.
  return call.Yield(std::move(y), call.declared(0).is_quantised
                                      ? schema::Function::None
                                      : options.function());
}

}  // namespace

std::vector<Operator> RecurrentOperators() {
  return {
      {44, "UNIDIRECTIONAL_SEQUENCE_LSTM", RunLstm},
      {27, "SVDF", RunSvdf, 3},
  };
}

}  // namespace sparse_matmul::internal::importer::tflite_reader
