#include "conditioning.h"

#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "log_mel.h"

namespace vocoder {
namespace {

using sparse_matmul::BinaryOp;
using sparse_matmul::ModelBuilder;
using sparse_matmul::StateValue;
using sparse_matmul::UnaryOp;
using sparse_matmul::Value;

// What `value` was one frame ago.
Value AddDelay(const std::string& name, Value value, float initial,
               ModelBuilder& builder) {
  const StateValue state =
      builder.AddState(name, std::vector<float>(value.size(), initial));
  builder.SetNext(state, value);
  return state;
}

// x plus a convolution of two taps, `dilation` frames apart, over relu(x).
Value AddResidual(const std::string& name, const Weights::Layer& layer,
                  int dilation, Value x, ModelBuilder& builder) {
  const Value now = builder.AddUnary(name, UnaryOp::kRelu, x);
  Value then = now;
  for (int age = 1; age <= dilation; ++age)
    then = AddDelay(absl::StrCat(name, "-", age), then, 0, builder);
  const Value taps = builder.AddConcat(name, {then, now});
  return builder.AddBinary(name, BinaryOp::kAdd, x,
                           builder.AddLinear(name, layer, taps));
}

}  // namespace

absl::StatusOr<sparse_matmul::Model> BuildConditioning(
    const Weights& weights, sparse_matmul::WeightType type) {
  ModelBuilder builder;
  // Lyra's decoder starts by feeding one silent frame to empty buffers.
  const Value now = builder.AddInput("features", kFeatures);
  const Value last = AddDelay("features-1", now, kSilence, builder);
  const Value before_last = AddDelay("features-2", last, 0, builder);
  Value x =
      builder.AddLinear("conv1d", weights.conv1d,
                        builder.AddConcat("conv1d", {before_last, last, now}));

  int level = 0;
  for (const Weights::Layer& layer : weights.conditioning_stack) {
    x = AddResidual(absl::StrCat("conditioning_stack_", level), layer,
                    1 << level, x, builder);
    ++level;
  }

  // Each of these turns every vector into two consecutive ones.
  level = 0;
  for (const Weights::Layer& layer : weights.transpose) {
    const std::string name = absl::StrCat("transpose_", level);
    x = builder.AddLinear(name, layer, x, /*positions=*/1 << level);
    x = builder.AddUnary(name, UnaryOp::kRelu, x);
    ++level;
  }

  x = builder.AddLinear("conv_cond", weights.conv_cond, x, kVectorsPerFrame);
  x = builder.AddLinear("conv_to_gates", weights.conv_to_gates, x,
                        kVectorsPerFrame);
  builder.AddOutput("conditioning", x);
  return builder.Build(type);
}

}  // namespace vocoder
