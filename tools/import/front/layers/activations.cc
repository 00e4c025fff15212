#include "tools/import/front/layers/activations.h"

#include <algorithm>
#include <cmath>
#include <optional>
#include <string>

#include "absl/strings/match.h"
#include "layers/model/ops/operations.h"

namespace sparse_matmul::internal::importer {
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
  if (alpha > 0)
    return Selu(e, e.Apply(BinaryFunction::kDivide, x, alpha), 1, alpha);
  // Dividing by a negative alpha would swap the two sides.
  const Elements below = e.Apply(
      BinaryFunction::kDivide, e.Apply(BinaryFunction::kMinimum, x, 0), alpha);
  const Elements curve =
      Affine(e, e.Apply({UnaryFunction::kExp}, below), alpha, -alpha);
  return e.Apply(kAdd, e.Apply({UnaryFunction::kRelu}, x), curve);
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

// x * (1 + curve) / 2.
Elements GateByCurve(Emitter& e, const Elements& x, const Elements& curve) {
  const Elements half = e.Apply(kMultiply, x, 0.5);
  return e.Apply(kMultiply, half, e.Apply(kAdd, curve, 1));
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

Activation ActivationNamed(const std::string& name) {
  return FindActivation(name).value_or(Activation{});
}

Elements Gelu(Emitter& emitter, const Elements& x) {
  const Elements scaled = emitter.Apply(kMultiply, x, M_SQRT1_2);
  return GateByCurve(emitter, x, emitter.Apply({UnaryFunction::kErf}, scaled));
}

Elements GeluByTanh(Emitter& emitter, const Elements& x) {
  const double slope = std::sqrt(2 / M_PI);
  const Elements cubic = emitter.Apply(
      kMultiply, emitter.Apply(kMultiply, x, x), 0.044715 * slope);
  const Elements scaled =
      emitter.Apply(kMultiply, x, emitter.Apply(kAdd, cubic, slope));
  return GateByCurve(emitter, x, emitter.Apply({UnaryFunction::kTanh}, scaled));
}

Elements Clip(Emitter& emitter, const Elements& x, double low, double high) {
  const auto floor = static_cast<float>(low);
  const auto ceiling = static_cast<float>(high);
  if (std::isfinite(floor) && std::isfinite(ceiling)) {
    return emitter.Apply(
        {UnaryFunction::kClip, std::min(floor, ceiling), ceiling}, x);
  }
  const Elements y =
      std::isnan(low) ? x : emitter.Apply(BinaryFunction::kMaximum, x, low);
  return std::isnan(high) ? y
                          : emitter.Apply(BinaryFunction::kMinimum, y, high);
}

}  // namespace sparse_matmul::internal::importer
