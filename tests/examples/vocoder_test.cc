// The vocoder's stages, against what Lyra computes from the same weights.

#include "examples/vocoder/vocoder.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <fstream>
#include <string>
#include <utility>
#include <vector>

#include "examples/common/wav.h"
#include "examples/vocoder/conditioning.h"
#include "examples/vocoder/sampler.h"
#include "gtest/gtest.h"
#include "tests/layers/model/graph_oracle.h"
#include "tests/layers/model/test_models.h"
#include "tests/support/isas.h"
#include "tests/support/shared_data.h"

namespace vocoder {
namespace {

using sparse_matmul::Model;
using sparse_matmul::ModelBuilder;
using sparse_matmul::Value;
using sparse_matmul::WeightType;
using sparse_matmul::internal::RunModel;
using sparse_matmul::internal::SharedData;
using sparse_matmul::internal::SnrDb;

constexpr int kSpeechFrames = 189;
constexpr size_t kGates = 3072;
constexpr size_t kFrameGates = kVectorsPerFrame * kGates;

// The `count` values of an array in C order, which end its file.
template <typename Stored, typename Result>
std::vector<Result> Expected(const std::string& name, size_t count) {
  std::vector<Stored> values(count);
  const auto bytes = static_cast<std::streamsize>(count * sizeof(Stored));
  std::ifstream file(SharedData("lyra/expected/" + name + ".npy"),
                     std::ios::binary);
  file.seekg(-bytes, std::ios::end);
  EXPECT_TRUE(file.read(reinterpret_cast<char*>(values.data()), bytes)) << name;
  return {values.begin(), values.end()};
}

Weights TrainedWeights() {
  return ReadWeights(SharedData("lyra/vocoder")).value();
}

std::vector<Frame> Speech() {
  const std::vector<float> samples =
      examples::ReadWav(SharedData("lyra/speech.wav"), kSampleRate).value();
  std::vector<Frame> frames(samples.size() / kFrameSamples);
  for (size_t i = 0; i < frames.size() * kFrameSamples; ++i)
    frames[i / kFrameSamples][i % kFrameSamples] = 32768 * samples[i];
  return frames;
}

std::vector<float> FeaturesOf(const std::vector<Frame>& frames) {
  LogMel log_mel;
  std::vector<float> all;
  for (const Frame& frame : frames) {
    const Features features = log_mel.Next(frame);
    all.insert(all.end(), features.begin(), features.end());
  }
  return all;
}

std::vector<float> ConditioningOfSpeech(const Weights& weights, WeightType type,
                                        int frames) {
  std::vector<float> features = FeaturesOf(Speech());
  features.resize(frames * kFeatures);
  return RunModel(BuildConditioning(weights, type).value(), features);
}

// The sampler with its draw left out, so that it can be fed Lyra's samples.
Model TeacherForcedSampler(const Weights& weights, WeightType type) {
  ModelBuilder builder;
  const Value conditioning = builder.AddInput("conditioning", kGates);
  const Value previous = builder.AddInput("previous", kBands);
  const Heads heads = AddHeads(weights, conditioning, previous, builder);
  builder.AddOutput("logits", heads.logits);
  builder.AddOutput("means_and_scales", heads.means_and_scales);
  return builder.Build(type).value();
}

TEST(VocoderTest, FeaturesMatchLyras) {
  SKIP_WITHOUT_SHARED_DATA();
  EXPECT_GT(
      SnrDb(Expected<float, double>("features", kSpeechFrames * kFeatures),
            FeaturesOf(Speech())),
      110);
}

struct Precision {
  const char* name;
  WeightType type;
  double min_snr_db;
};

class VocoderPrecisionTest : public testing::TestWithParam<Precision> {
 protected:
  static void Check(const std::vector<double>& expected,
                    const std::vector<float>& actual) {
    ASSERT_EQ(actual.size(), expected.size());
    const double snr = SnrDb(expected, actual);
    RecordProperty("snr_db", std::to_string(snr));
    EXPECT_GT(snr, GetParam().min_snr_db);
  }
};

TEST_P(VocoderPrecisionTest, ConditioningMatchesLyras) {
  SKIP_WITHOUT_SHARED_DATA();
  const std::vector<float> all =
      ConditioningOfSpeech(TrainedWeights(), GetParam().type, 44);
  Check(
      Expected<float, double>("conditioning_frames_40_to_43", 4 * kFrameGates),
      {all.begin() + 40 * kFrameGates, all.end()});
}

TEST_P(VocoderPrecisionTest, TeacherForcedHeadsMatchTheReference) {
  SKIP_WITHOUT_SHARED_DATA();
  constexpr int kFrames = 64;
  constexpr int kSteps = kFrames * kFrameSamples / kBands;
  constexpr int kStepsPerVector = kSteps / kFrames / kVectorsPerFrame;
  const Weights weights = TrainedWeights();
  const std::vector<float> conditioning =
      ConditioningOfSpeech(weights, GetParam().type, kFrames);
  const auto bands = Expected<int16_t, float>("bands", kSteps * kBands);

  const Model model = TeacherForcedSampler(weights, GetParam().type);
  sparse_matmul::Stream stream = model.NewStream().value();
  std::vector<float> input(model.input_size());
  std::vector<float> heads(model.output_size());
  std::vector<float> kept;
  for (int step = 0; step < kSteps; ++step) {
    std::copy_n(&conditioning[step / kStepsPerVector * kGates], kGates,
                input.begin());
    ASSERT_EQ(stream.Step(input, absl::MakeSpan(heads)),
              sparse_matmul::StepResult::kOk);
    if (step % 8 == 0) kept.insert(kept.end(), heads.begin(), heads.end());
    std::copy_n(&bands[step * kBands], kBands, &input[kGates]);
  }
  Check(Expected<float, double>("heads_every_8th_step", kept.size()), kept);
}

INSTANTIATE_TEST_SUITE_P(
    , VocoderPrecisionTest,
    testing::Values(Precision{"float32", WeightType::kFloat32, 80},
                    Precision{"fixed16", WeightType::kFixed16, 45}),
    [](const auto& instance) { return instance.param.name; });

TEST(VocoderTest, Fixed16GivesTheSameAudioOnEveryIsaAndThreadCount) {
  SKIP_WITHOUT_SHARED_DATA();
  const Weights weights = TrainedWeights();
  const std::vector<Frame> speech = Speech();
  const auto synthesise = [&](int threads) {
    const Options options{
        WeightType::kFixed16, {threads, /*exact_threads=*/true}, /*seed=*/7};
    Vocoder vocoder = Vocoder::Create(weights, options).value();
    std::vector<Frame> frames(&speech[40], &speech[43]);
    for (Frame& frame : frames) EXPECT_TRUE(vocoder.Process(frame));
    return frames;
  };
  const std::vector<Frame> first = synthesise(1);
  EXPECT_NE(first.back(), Frame{});
  csrblocksparse::test::ForEachIsa([&] {
    for (const int threads : {2, 3})
      EXPECT_TRUE(synthesise(threads) == first) << threads << " threads";
  });
}

}  // namespace
}  // namespace vocoder
