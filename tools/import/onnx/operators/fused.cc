// What ONNX Runtime's optimiser writes in place of several of ONNX's operators.

#include <algorithm>
#include <cstddef>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "numerics/platform/errors.h"
#include "numerics/platform/status_macros.h"
#include "tools/import/front/layers/activations.h"
#include "tools/import/front/layers/broadcast.h"
#include "tools/import/front/layers/elementwise.h"
#include "tools/import/front/layers/normalization.h"
#include "tools/import/front/layers/product.h"
#include "tools/import/onnx/operators.h"

namespace sparse_matmul::internal::importer::onnx_reader {
namespace {

constexpr BinaryFunction kAdd = BinaryFunction::kAdd;
constexpr BinaryFunction kMultiply = BinaryFunction::kMultiply;

// Runs ONNX's own operator on the node's first three inputs.
absl::StatusOr<Tensor> RunPlain(const Call& call, const char* type) {
  LayerInputs inputs = call.inputs;
  inputs.resize(3);
  SM_ASSIGN_OR_RETURN(const auto outputs, RunAs(type, call, inputs));
  return outputs[0];
}

// Input 0, plus those of `others` that are given.
absl::StatusOr<Tensor> SumOfInputs(const Call& call,
                                   const std::vector<size_t>& others) {
  LayerInputs terms = {&call.input(0)};
  for (const size_t i : others) {
    if (call.has(i)) terms.push_back(&call.input(i));
  }
  return CombineAll(call.context, kAdd, terms);
}

absl::Status YieldActivated(Call& call, const Tensor& x,
                            std::optional<double> alpha,
                            std::optional<double> beta) {
  Emitter& emitter = call.context.emitter;
  const std::string name = call.node.String("activation", "");
  if (name.empty()) return call.Yield(x);
  if (name == "Clip" && alpha && beta)
    return call.Yield(
        ShapedLike(x, Clip(emitter, x.elements(), *alpha, *beta)));
  std::optional<Activation> f = FindActivation(name);
  if (!f) return Invalid(Describe("activation", name), " is not supported");
  f->alpha = static_cast<float>(alpha.value_or(f->alpha));
  f->beta = static_cast<float>(beta.value_or(f->beta));
  return call.Yield(ShapedLike(x, (*f)(emitter, x.elements())));
}

std::optional<double> NumberAt(const Call& call, const char* attribute,
                               size_t i = 0) {
  const std::vector<double>& numbers = call.node.Get(attribute).numbers;
  return i < numbers.size() ? std::optional(numbers[i]) : std::nullopt;
}

absl::Status RunFusedGemm(Call& call) {
  SM_ASSIGN_OR_RETURN(const Tensor y, RunPlain(call, "Gemm"));
  const bool has_gamma = call.node.Has("activation_gamma");
  return YieldActivated(
      call, y, NumberAt(call, "activation_alpha"),
      NumberAt(call, has_gamma ? "activation_gamma" : "activation_beta"));
}

absl::Status RunFusedConv(Call& call) {
  SM_ASSIGN_OR_RETURN(Tensor y, RunPlain(call, "Conv"));
  if (call.has(3)) {
    SM_ASSIGN_OR_RETURN(y, Combine(call.context, kAdd, y, call.input(3)));
  }
  return YieldActivated(call, y, NumberAt(call, "activation_params", 0),
                        NumberAt(call, "activation_params", 1));
}

// Operand `i` of a FusedMatMul, as its product takes it.
Tensor Arranged(const Call& call, size_t i, const std::string& letter) {
  const Tensor& x = call.input(i);
  if (x.rank() < 2) return x;
  std::vector<int> order = AxesFrom(0, x.rank());
  if (call.node.Integer("transBatch" + letter, 0) != 0)
    std::rotate(order.begin(), order.begin() + 1, order.end() - 1);
  if (call.node.Integer("trans" + letter, 0) != 0)
    std::swap(order.back(), order[order.size() - 2]);
  return Transposed(x, order);
}

absl::Status RunFusedMatMul(Call& call) {
  SM_ASSIGN_OR_RETURN(const Tensor y,
                      MultiplyMatrices(call.context, Arranged(call, 0, "A"),
                                       Arranged(call, 1, "B")));
  return call.Yield(
      ShapedLike(y, call.context.emitter.Apply(kMultiply, y.elements(),
                                               call.node.Number("alpha", 1))));
}

absl::Status RunQuickGelu(Call& call) {
  Activation swish = ActivationNamed("Swish");
  swish.alpha = static_cast<float>(call.node.Number("alpha", 1.702));
  const Tensor& x = call.input(0);
  return call.Yield(ShapedLike(x, swish(call.context.emitter, x.elements())));
}

template <Elements (*kGelu)(Emitter&, const Elements&)>
absl::Status RunGelu(Call& call) {
  SM_ASSIGN_OR_RETURN(const Tensor x, SumOfInputs(call, {1}));
  return call.Yield(ShapedLike(x, kGelu(call.context.emitter, x.elements())));
}

// Its inputs are x, the skip, the scale, a shift if it centres, and a bias.
template <bool kCentres>
absl::Status RunSkipNormalization(Call& call) {
  SM_ASSIGN_OR_RETURN(const Tensor sum,
                      SumOfInputs(call, {1, kCentres ? 4 : 3}));
  if (sum.rank() == 0) return Invalid("its input has no axes");
  SM_ASSIGN_OR_RETURN(
      const Standardized standard,
      Standardize(call.context, sum, {sum.rank() - 1},
                  call.node.Number("epsilon", 1e-12), kCentres));
  SM_ASSIGN_OR_RETURN(
      Tensor y, Combine(call.context, kMultiply, standard.y, call.input(2)));
  if (kCentres && call.has(3)) {
    SM_ASSIGN_OR_RETURN(y, Combine(call.context, kAdd, y, call.input(3)));
  }
  // The two between are for training, and a reader of one finds it empty.
  call.outputs = {y, Tensor(), Tensor(), sum};
  return absl::OkStatus();
}

}  // namespace

std::vector<Operator> FusedOperators() {
  return {
      {"com.microsoft.FusedGemm", RunFusedGemm, 2, 3,
       "activation activation_alpha activation_beta activation_gamma alpha "
       "beta transA transB"},
      {"com.microsoft.FusedConv", RunFusedConv, 2, 4,
       "activation activation_params auto_pad dilations group kernel_shape "
       "pads strides"},
      {"com.microsoft.FusedMatMul", RunFusedMatMul, 2, 2,
       "alpha transA transB transBatchA transBatchB"},
      {"com.microsoft.QuickGelu", RunQuickGelu, 1, 1, "alpha"},
      {"com.microsoft.Gelu", RunGelu<Gelu>},
      {"com.microsoft.BiasGelu", RunGelu<Gelu>, 2, 2},
      {"com.microsoft.FastGelu", RunGelu<GeluByTanh>, 1, 2},
      {"com.microsoft.SkipLayerNormalization", RunSkipNormalization<true>, 3, 5,
       "epsilon"},
      {"com.microsoft.SkipSimplifiedLayerNormalization",
       RunSkipNormalization<false>, 3, 4, "epsilon"},
  };
}

}  // namespace sparse_matmul::internal::importer::onnx_reader
