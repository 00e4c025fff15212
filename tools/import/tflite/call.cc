#include "tools/import/tflite/call.h"

#include <iterator>
#include <map>
#include <utility>

#include "numerics/platform/errors.h"
#include "numerics/platform/status_macros.h"
#include "tools/import/front/layers/activations.h"
#include "tools/import/front/layers/broadcast.h"
#include "tools/import/front/time/time_axis.h"

namespace sparse_matmul::internal::importer::tflite_reader {
namespace {

// So that a refusal can name them.
std::vector<Operator> UnsupportedOperators() {
  return {{5, "DEPTH_TO_SPACE"},
          {10, "HASHTABLE_LOOKUP"},
          {12, "L2_POOL_2D"},
          {13, "LOCAL_RESPONSE_NORMALIZATION"},
          {16, "LSTM"},
          {24, "RNN"},
          {26, "SPACE_TO_DEPTH"},
          {32, "CUSTOM"},
          {35, "UNIDIRECTIONAL_SEQUENCE_RNN"},
          {46, "BIDIRECTIONAL_SEQUENCE_RNN"},
          {48, "TOPK_V2"},
          {52, "BIDIRECTIONAL_SEQUENCE_LSTM"},
          {68, "SPARSE_TO_DENSE"},
          {80, "FAKE_QUANT"},
          {103, "UNIQUE"},
          {109, "WHERE"},
          {112, "REVERSE_SEQUENCE"},
          {122, "SCATTER_ND"},
          {125, "SEGMENT_SUM"},
          {132, "CONV_3D"},
          {146, "RANDOM_STANDARD_NORMAL"},
          {148, "RANDOM_UNIFORM"},
          {149, "MULTINOMIAL"},
          {156, "ATAN2"},
          {206, "STABLEHLO_COMPOSITE"}};
}

absl::StatusOr<Elements> Activate(Emitter& e, schema::Function function,
                                  const Elements& x) {
  switch (function) {
    case schema::Function::None:
      return x;
    case schema::Function::Relu:
      return e.Apply({UnaryFunction::kRelu}, x);
    case schema::Function::ReluFromMinus1To1:
      return Clip(e, x, -1, 1);
    case schema::Function::Relu6:
      return Clip(e, x, 0, 6);
    case schema::Function::Tanh:
      return e.Apply({UnaryFunction::kTanh}, x);
  }
  return Invalid("its activation is not supported");
}

}  // namespace

const void* EmptyTable() {
  // A list of no fields, and then the table, which says how far back that is.
  alignas(4) static constexpr uint8_t kBytes[] = {4, 0, 4, 0, 4, 0, 0, 0};
  return &kBytes[4];
}

absl::StatusOr<Elements> Call::List(size_t i) const {
  if (!has(i)) return Invalid("input ", i, " is missing");
  if (!input(i).is_constant()) {
    return Invalid("its ", Describe("input", declared(i).name),
                   " must be a constant, but depends on the model's inputs");
  }
  if (input(i).time) return LosesTime("its settings vary along the time axis");
  return input(i).elements();
}

absl::StatusOr<std::vector<int64_t>> Call::Integers(size_t i) const {
  SM_ASSIGN_OR_RETURN(const Elements list, List(i));
  if (AnyLength(list)) return UsesLength();
  std::vector<int64_t> integers;
  integers.reserve(list.size());
  for (const Element element : list) integers.push_back(element.integer());
  return integers;
}

absl::StatusOr<int> Call::Axis(size_t i, int rank) const {
  SM_ASSIGN_OR_RETURN(const auto list, Integers(i));
  if (list.size() != 1) return Invalid("its axis must be one number");
  return ResolveAxis(list[0], rank);
}

absl::Status Call::Yield(absl::StatusOr<Tensor> output,
                         schema::Function function) {
  SM_ASSIGN_OR_RETURN(Tensor y, std::move(output));
  // The clamp to a quantised range may do a ReLU's work.
  if (function != schema::Function::None &&
      (function != schema::Function::Relu || result().range.low < 0)) {
    SM_ASSIGN_OR_RETURN(Elements elements,
                        Activate(context.emitter, function, y.elements()));
    y = ShapedLike(y, std::move(elements));
  }
  outputs.push_back(std::move(y));
  return absl::OkStatus();
}

absl::Status Call::YieldAll(absl::StatusOr<Tensors> more) {
  if (!more.ok()) return more.status();
  std::move(more->begin(), more->end(), std::back_inserter(outputs));
  return absl::OkStatus();
}

const Operator* FindOperator(int code) {
  static const auto kOperators = [] {
    std::map<int, Operator> operators;
    for (const auto family :
         {ControlFlowOperators, ElementwiseOperators, IndexingOperators,
          ProductOperators, RecurrentOperators, ReductionOperators,
          ReshapingOperators, UnsupportedOperators}) {
      for (const Operator& entry : family()) operators[entry.code] = entry;
    }
    return operators;
  }();
  const auto found = kOperators.find(code);
  return found != kOperators.end() ? &found->second : nullptr;
}

}  // namespace sparse_matmul::internal::importer::tflite_reader
