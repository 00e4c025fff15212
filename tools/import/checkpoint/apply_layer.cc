#include "tools/import/checkpoint/apply_layer.h"

#include <algorithm>
#include <cstdint>
#include <utility>
#include <variant>
#include <vector>

#include "numerics/platform/status_macros.h"
#include "tools/import/front/layers/activations.h"
#include "tools/import/front/layers/broadcast.h"
#include "tools/import/front/layers/elementwise.h"
#include "tools/import/front/layers/normalization.h"
#include "tools/import/front/layers/product.h"
#include "tools/import/front/layers/recurrent.h"

namespace sparse_matmul::internal {
namespace {

using importer::CellKind;
using importer::Context;
using importer::Elements;
using importer::Emitter;
using importer::Tensor;

template <Elements (*kFunction)(Emitter&, const Elements&)>
importer::Activation Wrapped() {
  return {"",
          nullptr,
          nullptr,
          0,
          0,
          [](Emitter& e, const Elements& x, float /*alpha*/, float /*beta*/) {
            return kFunction(e, x);
          }};
}

Elements Relu6(Emitter& e, const Elements& x) { return Clip(e, x, 0, 6); }

importer::Activation FunctionOf(Activation activation) {
  constexpr std::pair<LayerKind, const char*> kNames[] = {
      {LayerKind::kRelu, "Relu"},
      {LayerKind::kLeakyRelu, "LeakyRelu"},
      {LayerKind::kElu, "Elu"},
      {LayerKind::kMish, "Mish"},
      {LayerKind::kHardSigmoid, "HardSigmoid"},
      {LayerKind::kHardSwish, "HardSwish"},
      {LayerKind::kSoftsign, "Softsign"},
      {LayerKind::kSilu, "Swish"},
      {LayerKind::kSigmoid, "Sigmoid"},
      {LayerKind::kTanh, "Tanh"},
      {LayerKind::kSoftplus, "Softplus"}};
  for (const auto& [kind, name] : kNames) {
    if (kind != activation.kind) continue;
    importer::Activation function = importer::ActivationNamed(name);
    if (function.alpha_name != nullptr) function.alpha = activation.alpha;
    return function;
  }
  switch (activation.kind) {
    case LayerKind::kRelu6:
      return Wrapped<Relu6>();
    case LayerKind::kGelu:
      return Wrapped<importer::Gelu>();
    case LayerKind::kGeluTanh:
      return Wrapped<importer::GeluByTanh>();
    case LayerKind::kSelu:
      return importer::ActivationNamed("Selu");
    default:
      return importer::ActivationNamed("Affine");
  }
}

importer::Weights AsWeights(Dense dense) {
  return {1, dense.rows(), dense.cols(), std::move(dense.weights),
          std::move(dense.bias)};
}

Tensor AsVector(const std::vector<float>& numbers) {
  importer::Elements elements(numbers.size());
  std::transform(numbers.begin(), numbers.end(), elements.begin(),
                 importer::Element::Number);
  return {{static_cast<int64_t>(numbers.size())}, std::move(elements)};
}

absl::StatusOr<Tensor> Apply(const Context& context, const Tensor& x,
                             Dense dense) {
  return FullyConnected(context, x, AsWeights(std::move(dense)));
}

absl::StatusOr<Tensor> Apply(const Context& context, const Tensor& x,
                             const Affine& affine) {
  SM_ASSIGN_OR_RETURN(
      const Tensor scaled,
      Combine(context, BinaryFunction::kMultiply, x, AsVector(affine.scale)));
  return Combine(context, BinaryFunction::kAdd, scaled, AsVector(affine.shift));
}

absl::StatusOr<Tensor> Apply(const Context& context, const Tensor& x,
                             Standardize layer) {
  SM_ASSIGN_OR_RETURN(const importer::Standardized standard,
                      importer::Standardize(context, x, {x.rank() - 1},
                                            layer.epsilon, layer.centers));
  return standard.y;
}

absl::StatusOr<Tensor> Apply(const Context& context, const Tensor& x,
                             const Slopes& slopes) {
  return PRelu(context, x, AsVector(slopes.values));
}

absl::StatusOr<Tensor> Apply(const Context& context, const Tensor& x,
                             Recurrent layer) {
  SM_ASSIGN_OR_RETURN(const importer::RecurrentOutputs outputs,
                      Recur(context, x, AsCell(std::move(layer)), {}));
  return outputs.sequence;
}

absl::StatusOr<Tensor> Apply(const Context& context, const Tensor& x,
                             Activation layer) {
  if (layer.kind >= LayerKind::kSoftmax)
    return Softmax(context, x, {x.rank() - 1},
                   layer.kind == LayerKind::kLogSoftmax);
  return ShapedLike(x, FunctionOf(layer)(context.emitter, x.elements()));
}

}  // namespace

importer::CellOptions AsCell(Recurrent layer) {
  importer::CellOptions cell;
  cell.names = {".ih", ".hh", ".hh_n", ".hr", ".h", ".c"};
  if (layer.kind == LayerKind::kLstm) {
    cell.kind = CellKind::kLstm;
  } else if (layer.kind == LayerKind::kGruResetAfter) {
    cell.kind = CellKind::kGruResetAfter;
  } else if (layer.kind == LayerKind::kGruResetBefore) {
    cell.kind = CellKind::kGruResetBefore;
    cell.joins_gates = true;
    cell.names.recurrent = ".hh_rz";
  } else if (layer.kind == LayerKind::kRnnRelu) {
    cell.activations = {importer::ActivationNamed("Relu")};
  }
  cell.input = AsWeights(std::move(layer.input));
  cell.recurrent = AsWeights(std::move(layer.state));
  if (layer.projection)
    cell.projection = AsWeights(*std::move(layer.projection));
  if (!layer.activations.empty()) {
    // The gates come first, and the rest share one function.
    cell.activations = UsualActivations(cell.kind);
    const bool has_gates = cell.activations.size() > 1;
    std::fill(cell.activations.begin() + (has_gates ? 1 : 0),
              cell.activations.end(), FunctionOf(layer.activations[0]));
    if (has_gates && layer.activations.size() > 1)
      cell.activations[0] = FunctionOf(layer.activations[1]);
  }
  return cell;
}

absl::StatusOr<Tensor> ApplyLayer(const Context& context, const Tensor& x,
                                  Layer layer) {
  return std::visit(
      [&](auto& operation) { return Apply(context, x, std::move(operation)); },
      layer.operation);
}

}  // namespace sparse_matmul::internal
