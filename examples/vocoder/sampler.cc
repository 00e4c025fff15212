#include "sampler.h"

#include <vector>

namespace vocoder {
namespace {

using sparse_matmul::BinaryOp;
using sparse_matmul::ModelBuilder;
using sparse_matmul::StateValue;
using sparse_matmul::UnaryOp;
using sparse_matmul::Value;

constexpr float kFullScale = 32768;

// The network's unit, in steps of an int16 sample.
constexpr float kSampleUnit = 256;

// The probability that is cut from each tail of a logistic distribution.
constexpr double kTail = 1e-5;

// One layer with the outputs of both, which reads their input once.
Weights::Layer Stack(Weights::Layer top, const Weights::Layer& bottom) {
  top.rows += bottom.rows;
  top.matrix.insert(top.matrix.end(), bottom.matrix.begin(),
                    bottom.matrix.end());
  top.bias.insert(top.bias.end(), bottom.bias.begin(), bottom.bias.end());
  return top;
}

// log((1 - p) / p), for p = kTail + (1 - 2 * kTail) * uniform. Dividing both
// sides of the ratio by that factor saves a layer.
Value AddLogisticNoise(Value uniforms, ModelBuilder& builder) {
  constexpr double kMargin = kTail / (1 - 2 * kTail);
  const Value high = builder.AddConstant("high", {float{1 + kMargin}});
  const Value low = builder.AddConstant("low", {float{-kMargin}});
  const Value above =
      builder.AddBinary("above", BinaryOp::kSubtract, high, uniforms);
  const Value below =
      builder.AddBinary("below", BinaryOp::kSubtract, uniforms, low);
  const Value odds = builder.AddBinary("odds", BinaryOp::kDivide, above, below);
  return builder.AddUnary("noise", UnaryOp::kLog, odds);
}

Value AddDraw(const Heads& heads, Value uniforms, Value noise,
              ModelBuilder& builder) {
  // The runtime computes only the rows of the means and scales that are chosen.
  const Value choice = builder.AddSample("choice", heads.logits, uniforms);
  const Value chosen =
      builder.AddSelect("chosen", heads.means_and_scales,
                        builder.AddConcat("choices", {choice, choice}));
  const Value mean = builder.AddSlice("mean", chosen, 0, kBands);
  const Value scale = builder.AddSlice("scale", chosen, kBands, kBands);

  Value x = builder.AddUnary("softplus", UnaryOp::kSoftplus, scale);
  x = builder.AddBinary("deviation", BinaryOp::kMultiply, x, noise);
  x = builder.AddBinary("value", BinaryOp::kAdd, mean, x);
  x = builder.AddBinary("rescale", BinaryOp::kMultiply, x,
                        builder.AddConstant("unit", {kSampleUnit}));
  x = builder.AddUnary("clip", UnaryOp::kClip, x, -kFullScale, kFullScale - 1);
  return builder.AddUnary("truncate", UnaryOp::kTruncate, x);
}

}  // namespace

Heads AddHeads(const Weights& weights, Value conditioning, Value previous,
               ModelBuilder& builder) {
  // The layer was trained on samples in [-1, 1].
  Weights::Layer ar_to_gates = weights.ar_to_gates;
  for (float& weight : ar_to_gates.matrix) weight /= kFullScale;

  const StateValue state =
      builder.AddState("gru", std::vector<float>(weights.gru_layer.cols));
  const Value x = builder.AddBinary(
      "gates", BinaryOp::kAdd, conditioning,
      builder.AddLinear("ar_to_gates", ar_to_gates, previous));
  const Value h = builder.AddLinear("gru_layer", weights.gru_layer, state);
  const Value next = builder.AddGruCell("gru", x, h, state);
  builder.SetNext(state, next);

  const Value hidden = builder.AddUnary(
      "relu", UnaryOp::kRelu, builder.AddLinear("proj", weights.proj, next));
  return {builder.AddLinear("mix", weights.mix, hidden),
          builder.AddLinear("means_and_scales",
                            Stack(weights.means, weights.scales), hidden)};
}

absl::StatusOr<sparse_matmul::Model> BuildSampler(
    const Weights& weights, sparse_matmul::WeightType type) {
  ModelBuilder builder;
  const Value conditioning =
      builder.AddInput("conditioning", weights.gru_layer.rows);
  const Value choice_uniforms = builder.AddInput("choice_uniforms", kBands);
  const Value noise_uniforms = builder.AddInput("noise_uniforms", kBands);
  const StateValue previous =
      builder.AddState("previous", std::vector<float>(kBands));

  const Value noise = AddLogisticNoise(noise_uniforms, builder);
  const Heads heads = AddHeads(weights, conditioning, previous, builder);
  const Value samples = AddDraw(heads, choice_uniforms, noise, builder);
  builder.SetNext(previous, samples);
  builder.AddOutput("samples", samples);
  return builder.Build(type);
}

}  // namespace vocoder
