#include <algorithm>
#include <cmath>
#include <complex>
#include <cstddef>
#include <string>
#include <vector>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "sparse_matmul/model_builder.h"
#include "tests/layers/model/test_models.h"

namespace sparse_matmul {
namespace {

using internal::RandomFloats;
using testing::FloatNear;
using testing::HasSubstr;
using testing::Pointwise;

constexpr Framing kFraming = {8000, /*frame=*/24, /*hop=*/6, Window::kHann};
constexpr int kBins = 13;

std::vector<float> Play(const Model& model, const std::vector<float>& inputs) {
  std::vector<float> outputs(inputs.size() / model.input_size() *
                             model.output_size());
  EXPECT_EQ(model.NewStream().value().Run(inputs, absl::MakeSpan(outputs)),
            StepResult::kOk);
  return outputs;
}

std::string ErrorOf(const ModelBuilder& builder) {
  return std::string(builder.Build().status().message());
}

// tanh(weights * x + its last result).
Model Recurrent(int size, unsigned seed, WeightType type) {
  ModelBuilder builder;
  const StateValue last =
      builder.AddState("last", std::vector<float>(size, 0.5F));
  const Value product = builder.AddLinear(
      "w", {size, size, RandomFloats(size_t{1} * size * size, seed), {}},
      builder.AddInput("x", size));
  const Value y =
      builder.AddUnary("f", UnaryOp::kTanh,
                       builder.AddBinary("sum", BinaryOp::kAdd, product, last));
  builder.SetNext(last, y);
  builder.AddOutput("y", y);
  return builder.Build(type).value();
}

TEST(AudioLayersTest, MagnitudesFollowTheDefinition) {
  ModelBuilder builder;
  builder.AddOutput("y", builder
                             .AddAnalysis("a", kFraming, Features::kMagnitude,
                                          builder.AddInput("x", kFraming.hop))
                             .features);
  const std::vector<float> samples = RandomFloats(60, 1);
  std::vector<float> expected;
  for (int end = kFraming.hop; end <= 60; end += kFraming.hop) {
    for (int bin = 0; bin < kBins; ++bin) {
      std::complex<double> sum;
      for (int i = std::max(24 - end, 0); i < 24; ++i) {
        const double angle = 2 * M_PI * i / 24;
        sum += samples[end - 24 + i] * (1 - std::cos(angle)) / 2 *
               std::polar(1.0, -angle * bin);
      }
      expected.push_back(static_cast<float>(std::abs(sum)));
    }
  }
  EXPECT_THAT(Play(builder.Build().value(), samples),
              Pointwise(FloatNear(1e-5F), expected));
}

TEST(AudioLayersTest, AMaskedSignalComesBackAfterItsLatency) {
  ModelBuilder builder;
  const Value spectrum = builder
                             .AddAnalysis("a", kFraming, Features::kComplex,
                                          builder.AddInput("x", kFraming.hop))
                             .spectrum;
  const Value halves =
      builder.AddConstant("halves", std::vector<float>(kBins, 0.5F));
  builder.AddOutput(
      "y", builder.AddSynthesis("s", kFraming,
                                builder.AddMask("m", spectrum, halves)));
  const Model once = builder.Build().value();
  EXPECT_EQ(once.latency(), 3);

  ModelBuilder chain;
  const Value first =
      chain.AddModel("first", once, {chain.AddInput("x", kFraming.hop)})[0];
  chain.AddOutput("y", chain.AddModel("second", once, {first})[0]);
  const Model twice = Model::LoadFromMemory(chain.Serialize().value()).value();
  EXPECT_EQ(twice.latency(), 6);
  EXPECT_EQ(twice.sample_rate(), 8000);
  const std::vector<float> samples = RandomFloats(120, 2);
  std::vector<float> expected(120);
  for (int i = 36; i < 120; ++i) expected[i] = samples[i - 36] / 4;
  EXPECT_THAT(Play(twice, samples), Pointwise(FloatNear(1e-6F), expected));
}

TEST(AudioLayersTest, ChainedModelsKeepTheirTypesAndState) {
  constexpr int kSize = 16;
  const Model first = Recurrent(kSize, 3, WeightType::kInt8);
  const Model second = Recurrent(kSize, 4, WeightType::kFixed16);
  const std::vector<float> inputs = RandomFloats(size_t{5} * kSize, 5);
  ModelBuilder builder;
  const Value middle =
      builder.AddModel("first", first, {builder.AddInput("x", kSize)})[0];
  const Value y = builder.AddModel("second", second, {middle})[0];
  builder.AddOutput("y", y);
  const std::vector<float> expected = Play(second, Play(first, inputs));
  EXPECT_EQ(Play(builder.Build(WeightType::kBfloat16).value(), inputs),
            expected);

  builder.AddOutput(
      "sum", builder.AddLinear(
                 "sum", {1, kSize, std::vector<float>(kSize, 1), {}}, y));
  EXPECT_THAT(
      absl::MakeConstSpan(Play(builder.Build().value(), inputs)).first(kSize),
      Pointwise(FloatNear(1e-5F), absl::MakeConstSpan(expected).first(kSize)));
}

TEST(AudioLayersTest, MistakesAreNamed) {
  ModelBuilder hop;
  hop.AddAnalysis("a", kFraming, Features::kComplex, hop.AddInput("x", 5));
  EXPECT_THAT(ErrorOf(hop), HasSubstr("layer \"a\": it takes a hop of 6"));

  ModelBuilder rates;
  const Value spectrum = rates
                             .AddAnalysis("a", kFraming, Features::kComplex,
                                          rates.AddInput("x", 6))
                             .spectrum;
  rates.AddSynthesis("s", {16000, 24, 6}, spectrum);
  EXPECT_THAT(ErrorOf(rates), HasSubstr("earlier part is 8000"));

  ModelBuilder sizes;
  const Value y = sizes.AddModel("m", Recurrent(4, 1, WeightType::kFloat32),
                                 {sizes.AddInput("x", 5)})[0];
  sizes.AddOutput("y",
                  sizes.AddOverlap("o", sizes.AddInverseFourier("i", y), 2));
  EXPECT_THAT(
      ErrorOf(sizes),
      HasSubstr("model \"m\": its input \"x\" takes 4 values, but is given 5"));
}

}  // namespace

}  // namespace sparse_matmul
