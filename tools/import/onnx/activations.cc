#include "tools/import/onnx/activations.h"

#include <algorithm>
#include <limits>

#include "absl/strings/match.h"

namespace sparse_matmul::internal::onnx_import {
namespace {

constexpr BinaryFunction kAdd = BinaryFunction::kAdd;
constexpr BinaryFunction kMultiply = BinaryFunction::kMultiply;

template <UnaryFunction kFunction>
Elements Plain(Emitter& e, const Elements& x, float alpha, float beta) {
  return e.Apply(Unary{kFunction, alpha, beta}, x);
}

Elements Affine(Emitter& e, const Elements& x, float alpha, float beta) {
  return e.Apply(kAdd, e.Apply(kMultiply, x, alpha), beta);
}

Elements HardSigmoid(Emitter& e, const Elements& x, float alpha, float beta) {
  return Clip(e, Affine(e, x, alpha, beta), 0, 1);
}

Elements HardSwish(Emitter& e, const Elements& x, float alpha, float beta) {
  return e.Apply(kMultiply, x, HardSigmoid(e, x, alpha, beta));
}

Elements ScaledTanh(Emitter& e, const Elements& x, float alpha, float beta) {
  const Elements scaled = e.Apply(kMultiply, x, beta);
  return e.Apply(kMultiply, e.Apply({UnaryFunction::kTanh}, scaled), alpha);
}

Elements Selu(Emitter& e, const Elements& x, float alpha, float gamma) {
  return e.Apply(kMultiply, e.Apply({UnaryFunction::kElu, alpha}, x), gamma);
}

Elements Celu(Emitter& e, const Elements& x, float alpha, float /*beta*/) {
  return Selu(e, e.Apply(BinaryFunction::kDivide, x, alpha), 1, alpha);
}

Elements Softsign(Emitter& e, const Elements& x, float /*alpha*/,
                  float /*beta*/) {
  return e.Apply(BinaryFunction::kDivide, x,
                 e.Apply(kAdd, e.Apply({UnaryFunction::kAbs}, x), 1));
}

Elements Swish(Emitter& e, const Elements& x, float alpha, float /*beta*/) {
  const Elements scaled = e.Apply(kMultiply, x, alpha);
  return e.Apply(kMultiply, x, e.Apply({UnaryFunction::kSigmoid}, scaled));
}

Elements Mish(Emitter& e, const Elements& x, float /*alpha*/, float /*beta*/) {
  const Elements soft = e.Apply({UnaryFunction::kSoftplus}, x);
  return e.Apply(kMultiply, x, e.Apply({UnaryFunction::kTanh}, soft));
}

constexpr Activation kActivations[] = {
    {"Relu", nullptr, nullptr, 0, 0, Plain<UnaryFunction::kRelu>},
    {"Sigmoid", nullptr, nullptr, 0, 0, Plain<UnaryFunction::kSigmoid>},
    {"Tanh", nullptr, nullptr, 0, 0, Plain<UnaryFunction::kTanh>},
    {"Softplus", nullptr, nullptr, 0, 0, Plain<UnaryFunction::kSoftplus>},
    {"LeakyRelu", "alpha", nullptr, 0.01F, 0, Plain<UnaryFunction::kLeakyRelu>},
    {"Elu", "alpha", nullptr, 1, 0, Plain<UnaryFunction::kElu>},
    {"Affine", "alpha", "beta", 1, 0, Affine},
    {"HardSigmoid", "alpha", "beta", 0.2F, 0.5F, HardSigmoid},
    {"HardSwish", nullptr, nullptr, 1.0F / 6, 0.5F, HardSwish},
    {"ScaledTanh", "alpha", "beta", 1, 1, ScaledTanh},
    {"Selu", "alpha", "gamma", 1.67326319F, 1.05070102F, Selu},
    {"Celu", "alpha", nullptr, 1, 0, Celu},
    {"Softsign", nullptr, nullptr, 0, 0, Softsign},
    {"Swish", "alpha", nullptr, 1, 0, Swish},
    {"Mish", nullptr, nullptr, 0, 0, Mish},
};

}  // namespace

std::optional<Activation> FindActivation(const std::string& name) {
  for (const Activation& activation : kActivations) {
    if (absl::EqualsIgnoreCase(name, activation.name)) return activation;
  }
  return std::nullopt;
}

Elements Clip(Emitter& emitter, const Elements& x, double low, double high) {
  const auto finite = [](double bound) {
    constexpr double kLargest = std::numeric_limits<float>::max();
    return static_cast<float>(std::clamp(bound, -kLargest, kLargest));
  };
  return emitter.Apply(
      {UnaryFunction::kClip, finite(std::min(low, high)), finite(high)}, x);
}

}  // namespace sparse_matmul::internal::onnx_import
