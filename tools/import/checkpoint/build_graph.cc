#include "tools/import/checkpoint/build_graph.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <map>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/types/span.h"
#include "numerics/platform/errors.h"
#include "numerics/platform/status_macros.h"
#include "tools/import/front/context.h"
#include "tools/import/front/emitter.h"
#include "tools/import/front/layers/activations.h"
#include "tools/import/front/layers/broadcast.h"
#include "tools/import/front/layers/cell.h"
#include "tools/import/front/layers/normalization.h"
#include "tools/import/front/layers/product.h"
#include "tools/import/front/layers/recurrent.h"
#include "tools/import/front/passes/passes.h"
#include "tools/import/front/tensor.h"
#include "tools/import/front/weights.h"

namespace sparse_matmul::internal {
namespace {

using importer::CellKind;
using importer::Context;
using importer::Tensor;

// Between layers, a tensor is [time, batch, features].
constexpr int kFeatureAxis = 2;

// The size of the model's input, if each layer takes what the last one gives.
absl::StatusOr<int> CheckChain(absl::Span<const Layer> layers) {
  const Layer* first = nullptr;
  const Layer* last = nullptr;
  for (const Layer& layer : layers) {
    if (layer.inputs == 0) continue;
    if (last != nullptr && last->outputs != layer.inputs) {
      return Invalid(Describe("layer", layer.name), " takes ", layer.inputs,
                     " values, but ", Describe("layer", last->name),
                     " before it gives ", last->outputs);
    }
    if (first == nullptr) first = &layer;
    last = &layer;
  }
  if (first == nullptr) return Invalid("--layers names no layer with tensors");
  return first->inputs;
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
                      importer::Standardize(context, x, {kFeatureAxis},
                                            layer.epsilon, /*center=*/true));
  return standard.y;
}

absl::StatusOr<Tensor> Apply(const Context& context, const Tensor& x,
                             Recurrent layer) {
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
  SM_ASSIGN_OR_RETURN(const importer::RecurrentOutputs outputs,
                      Recur(context, x, std::move(cell), {}));
  return outputs.sequence;
}

absl::StatusOr<Tensor> Apply(const Context& context, const Tensor& x,
                             Activation layer) {
  importer::Emitter& emitter = context.emitter;
  const auto named = [&](const char* name) {
    importer::Activation function = importer::ActivationNamed(name);
    if (function.alpha_name != nullptr) function.alpha = layer.alpha;
    return ShapedLike(x, function(emitter, x.elements()));
  };
  switch (layer.kind) {
    case LayerKind::kRelu6:
      return ShapedLike(x, Clip(emitter, x.elements(), 0, 6));
    case LayerKind::kGelu:
      return ShapedLike(x, Gelu(emitter, x.elements()));
    case LayerKind::kSoftmax:
    case LayerKind::kLogSoftmax:
      return Softmax(context, x, {kFeatureAxis},
                     layer.kind == LayerKind::kLogSoftmax);
    case LayerKind::kLeakyRelu:
      return named("LeakyRelu");
    case LayerKind::kElu:
      return named("Elu");
    case LayerKind::kSilu:
      return named("Swish");
    case LayerKind::kSigmoid:
      return named("Sigmoid");
    case LayerKind::kTanh:
      return named("Tanh");
    case LayerKind::kSoftplus:
      return named("Softplus");
    default:
      return named("Relu");
  }
}

}  // namespace

absl::StatusOr<Graph> BuildGraph(std::vector<Layer> layers) {
  SM_ASSIGN_OR_RETURN(const int inputs, CheckChain(layers));
  // Every weight has been read already, so their number needs no further bound.
  importer::Emitter emitter(std::numeric_limits<int64_t>::max());
  importer::Findings findings;
  Tensor x({1, 1, inputs}, emitter.AddInput("input", inputs),
           importer::TimeAxis{});
  // A layer may be listed twice, and each use has its own state.
  std::map<std::pair<std::string, size_t>, int> uses;
  for (Layer& layer : layers) {
    const int use = ++uses[{layer.name, layer.operation.index()}];
    emitter.set_name(use == 1 ? layer.name
                              : absl::StrCat(layer.name, "#", use));
    const Context context{emitter, findings, Describe("layer", layer.name)};
    const auto apply = [&](auto& operation) {
      return Apply(context, x, std::move(operation));
    };
    SM_ASSIGN_OR_RETURN(
        x, InContext(context.layer, std::visit(apply, layer.operation)));
    SM_RETURN_IF_ERROR(emitter.CheckLimits());
  }
  emitter.AddOutput("output", x.elements());
  Graph graph = std::move(emitter).Release();
  SM_RETURN_IF_ERROR(importer::Simplify(graph));
  SM_RETURN_IF_ERROR(Validate(graph));
  return graph;
}

}  // namespace sparse_matmul::internal
