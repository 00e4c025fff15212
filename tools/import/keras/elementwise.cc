// Dense layers, activations, norms, merges and reshapes.

#include "tools/import/front/layers/elementwise.h"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <string>
#include <utility>
#include <vector>

#include "numerics/platform/errors.h"
#include "numerics/platform/status_macros.h"
#include "tools/import/checkpoint/apply_layer.h"
#include "tools/import/front/layers/activations.h"
#include "tools/import/front/layers/broadcast.h"
#include "tools/import/front/layers/constants.h"
#include "tools/import/front/layers/integers.h"
#include "tools/import/front/layers/joining.h"
#include "tools/import/front/layers/normalization.h"
#include "tools/import/front/layers/reshaping.h"
#include "tools/import/front/time/length.h"
#include "tools/import/keras/layers.h"

namespace sparse_matmul::internal::keras {
namespace {

using importer::Element;
using importer::Elements;
using importer::Shape;
using B = BinaryFunction;

Tensor Number(double number) { return {{}, {Element::Number(number)}}; }

absl::StatusOr<Tensors> RunActivation(const Call& call) {
  return call.Finish(call.x());
}

absl::StatusOr<Tensors> RunDense(const Call& call) {
  SM_ASSIGN_OR_RETURN(Layer dense, call.AsLayer({LayerKind::kLinear, {}, ""},
                                                {"kernel", "bias"}));
  return call.Finish(ApplyLayer(call.context, call.x(), std::move(dense)));
}

absl::StatusOr<Tensors> RunEmbedding(const Call& call) {
  if (call.layer.Get("mask_zero", false))
    return Invalid("masks are not supported");
  SM_ASSIGN_OR_RETURN(const Tensors table, call.TakeWeights(1));
  if (table[0].rank() != 2) return Invalid("its weights are no matrix");
  SM_ASSIGN_OR_RETURN(const Tensor indices,
                      Cast(call.context, call.x(), importer::kInt64));
  return call.Finish(LookUp(call.context, table[0], 0, indices));
}

absl::StatusOr<Tensors> RunRelu(const Call& call) {
  if (call.layer.Get("threshold", 0.0) != 0)
    return Invalid("a threshold is not supported");
  importer::Emitter& e = call.context.emitter;
  const float slope = call.layer.Get("negative_slope", 0.0F);
  const Elements y = e.Apply(
      {slope == 0 ? UnaryFunction::kRelu : UnaryFunction::kLeakyRelu, slope},
      call.x().elements());
  const double most =
      call.layer.Get("max_value", std::numeric_limits<double>::infinity());
  return call.Finish(ShapedLike(call.x(), e.Apply(B::kMinimum, y, most)));
}

absl::StatusOr<Tensors> RunLeakyRelu(const Call& call) {
  return call.Finish(PRelu(
      call.context, call.x(),
      Number(call.layer.Get("negative_slope", call.layer.Get("alpha", 0.3)))));
}

absl::StatusOr<Tensors> RunElu(const Call& call) {
  return call.Finish(ApplyLayer(
      call.context, call.x(),
      {0, 0, "", Activation{LayerKind::kElu, call.layer.Get("alpha", 1.0F)}}));
}

absl::StatusOr<Tensors> RunPRelu(const Call& call) {
  SM_ASSIGN_OR_RETURN(const Tensors slopes, call.TakeWeights(1));
  return call.Finish(PRelu(call.context, call.x(), slopes[0]));
}

absl::StatusOr<std::vector<int>> ReadAxes(const Call& call) {
  Shape axes = call.layer.Integers("axis");
  if (axes.empty()) axes = {-1};
  SM_ASSIGN_OR_RETURN(std::vector<int> resolved,
                      importer::ResolveAxes(axes, call.x().rank()));
  std::sort(resolved.begin(), resolved.end());
  return resolved;
}

absl::StatusOr<Tensors> RunSoftmax(const Call& call) {
  SM_ASSIGN_OR_RETURN(const auto axes, ReadAxes(call));
  return call.Finish(
      Softmax(call.context, call.x(), axes, /*logarithm=*/false));
}

// Combines `y` with `weights` that lie along some of its axes.
absl::StatusOr<Tensor> Along(const Call& call, const Tensor& y,
                             BinaryFunction function, Tensor weights,
                             const std::vector<int>& axes) {
  weights.shape.assign(y.rank(), 1);
  for (const int axis : axes) weights.shape[axis] = y.shape[axis];
  if (importer::Count(weights.shape) != weights.size())
    return Invalid("its weights do not fit shape ",
                   importer::ShapeName(y.shape));
  return Combine(call.context, function, y, weights);
}

// The three norms. A batch norm's statistics follow its scale and its shift.
absl::StatusOr<Tensors> RunNorm(const Call& call) {
  const KerasLayer& layer = call.layer;
  if (layer.Get("rms_scaling", false) || layer.Get("renorm", false))
    return Invalid("rms_scaling and renorm are not supported");
  if (!layer.Has("epsilon") || !layer.Has("axis"))
    return Invalid(
        "it lacks the settings of Keras's own, so it is a custom layer");
  const bool is_batch = layer.type == "BatchNormalization";
  const bool is_rms = layer.type == "RMSNormalization";
  const size_t scales = layer.Get("scale", true) ? 1 : 0;
  const size_t shifts = !is_rms && layer.Get("center", true) ? 1 : 0;
  const double epsilon = layer.Get("epsilon", 1e-3);
  SM_ASSIGN_OR_RETURN(const auto axes, ReadAxes(call));
  SM_ASSIGN_OR_RETURN(Tensors weights,
                      call.TakeWeights(scales + shifts + (is_batch ? 2 : 0)));
  Tensor y;
  if (is_batch) {
    importer::Emitter& e = call.context.emitter;
    const Elements deviations =
        e.Apply({UnaryFunction::kSqrt},
                e.Apply(B::kAdd, weights.back().elements(), epsilon));
    SM_ASSIGN_OR_RETURN(
        y, Along(call, call.x(), B::kSubtract, weights[scales + shifts], axes));
    SM_ASSIGN_OR_RETURN(y, Along(call, y, B::kDivide,
                                 ShapedLike(weights.back(), deviations), axes));
  } else {
    SM_ASSIGN_OR_RETURN(
        const importer::Standardized standard,
        importer::Standardize(call.context, call.x(), axes, epsilon, !is_rms));
    y = standard.y;
  }
  for (size_t i = 0; i < scales + shifts; ++i) {
    SM_ASSIGN_OR_RETURN(y, Along(call, y, i < scales ? B::kMultiply : B::kAdd,
                                 weights[i], axes));
  }
  return call.Finish(std::move(y));
}

// Its statistics are weights if it has learned them, and otherwise settings.
absl::StatusOr<Tensor> Statistic(const Call& call, const char* key,
                                 size_t place) {
  Elements values;
  if (call.layer.Has(key)) {
    const Json* given = &call.layer.config->at(key);
    if (given->is_object()) given = &given->at("config").at("value");
    for (const Json& value : *given)
      values.push_back(Element::Number(value.get<double>()));
  } else if (place < call.layer.weights.size()) {
    for (const float value : call.layer.weights[place]->array.values)
      values.push_back(Element::Number(value));
  }
  if (values.empty()) return Invalid("it has no ", key);
  const Shape shape = {static_cast<int64_t>(values.size())};
  return Tensor(shape, std::move(values));
}

absl::StatusOr<Tensors> RunNormalization(const Call& call) {
  if (call.layer.Get("invert", false))
    return Invalid("invert is not supported");
  SM_ASSIGN_OR_RETURN(const auto axes, ReadAxes(call));
  SM_ASSIGN_OR_RETURN(const Tensor mean, Statistic(call, "mean", 0));
  SM_ASSIGN_OR_RETURN(const Tensor variance, Statistic(call, "variance", 1));
  const auto along = [&](const Tensor& statistic) {
    return statistic.size() == 1 ? std::vector<int>() : axes;
  };
  importer::Emitter& e = call.context.emitter;
  const Elements deviations = e.Apply(
      B::kMaximum, e.Apply({UnaryFunction::kSqrt}, variance.elements()), 1e-7);
  SM_ASSIGN_OR_RETURN(const Tensor centred,
                      Along(call, call.x(), B::kSubtract, mean, along(mean)));
  return call.Finish(Along(call, centred, B::kDivide,
                           ShapedLike(variance, deviations), along(variance)));
}

absl::StatusOr<Tensors> RunRescaling(const Call& call) {
  const Tensor offset = Number(call.layer.Get("offset", 0.0));
  return call.Finish(Combine(call.context, B::kMultiply, call.x(),
                             Number(call.layer.Get("scale", 1.0))),
                     &offset);
}

template <BinaryFunction kFunction>
absl::StatusOr<Tensors> RunMerge(const Call& call) {
  const importer::LayerInputs& inputs = call.inputs;
  SM_ASSIGN_OR_RETURN(const Tensor y,
                      CombineAll(call.context, kFunction, inputs));
  const double count =
      call.layer.type == "Average" ? static_cast<double>(inputs.size()) : 1;
  return call.Finish(Combine(call.context, B::kDivide, y, Number(count)));
}

absl::StatusOr<Tensors> RunConcatenate(const Call& call) {
  SM_ASSIGN_OR_RETURN(const auto axes, ReadAxes(call));
  return call.Finish(Concatenate(call.context, call.inputs, axes[0]));
}

absl::StatusOr<Tensors> RunReshape(const Call& call) {
  Elements sizes = {Sizes(call.x())[0]};
  for (const int64_t size : call.layer.Integers("target_shape"))
    sizes.push_back(Element::Integer(size));
  return call.Finish(Reshape(call.context, call.x(), sizes));
}

absl::StatusOr<Tensors> RunFlatten(const Call& call) {
  return call.Finish(Flatten(call.context, call.x(), 1));
}

absl::StatusOr<Tensors> RunPermute(const Call& call) {
  Shape given = call.layer.Integers("dims");
  given.insert(given.begin(), 0);
  SM_ASSIGN_OR_RETURN(const auto order,
                      importer::ResolveAxes(given, call.x().rank()));
  if (order.size() != call.x().shape.size())
    return Invalid("its order leaves out an axis");
  return call.Finish(Transposed(call.x(), order));
}

}  // namespace

LayerTable ElementwiseLayers() {
  LayerTable table = {{"Dense", RunDense},
                      {"Embedding", RunEmbedding},
                      {"ReLU", RunRelu},
                      {"LeakyReLU", RunLeakyRelu},
                      {"ELU", RunElu},
                      {"PReLU", RunPRelu},
                      {"Softmax", RunSoftmax},
                      {"BatchNormalization", RunNorm},
                      {"LayerNormalization", RunNorm},
                      {"RMSNormalization", RunNorm},
                      {"Normalization", RunNormalization},
                      {"Rescaling", RunRescaling},
                      {"Add", RunMerge<B::kAdd>},
                      {"Average", RunMerge<B::kAdd>},
                      {"Subtract", RunMerge<B::kSubtract>},
                      {"Multiply", RunMerge<B::kMultiply>},
                      {"Maximum", RunMerge<B::kMaximum>},
                      {"Minimum", RunMerge<B::kMinimum>},
                      {"Concatenate", RunConcatenate},
                      {"Reshape", RunReshape},
                      {"Flatten", RunFlatten},
                      {"Permute", RunPermute}};
  // All but the first do nothing once training is over.
  for (const char* type :
       {"Activation", "ActivityRegularization", "AlphaDropout", "Dropout",
        "GaussianDropout", "GaussianNoise", "Identity", "SpatialDropout1D",
        "SpatialDropout2D"})
    table[type] = RunActivation;
  return table;
}

}  // namespace sparse_matmul::internal::keras
