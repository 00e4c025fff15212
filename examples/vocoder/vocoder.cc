#include "vocoder.h"

#include <algorithm>
#include <array>
#include <cstddef>
#include <utility>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "absl/types/span.h"
#include "conditioning.h"
#include "sampler.h"

namespace vocoder {
namespace {

using sparse_matmul::Model;
using sparse_matmul::StepResult;
using sparse_matmul::Stream;

constexpr int kStepsPerVector = kFrameSamples / kBands / kVectorsPerFrame;

absl::StatusOr<Stream> Start(const absl::StatusOr<Model>& model,
                             const sparse_matmul::StreamOptions& options) {
  if (!model.ok()) return model.status();
  return model->NewStream(options);
}

// The standard fixes the engine's numbers, but not those of its distributions.
float Uniform(std::mt19937& random) {
  return static_cast<float>(random() >> 8) * 0x1p-24F;
}

}  // namespace

absl::StatusOr<Vocoder> Vocoder::Create(const Weights& weights,
                                        const Options& options) {
  const int vector_size = weights.conv_to_gates.rows;
  if (vector_size != weights.gru_layer.rows) {
    return absl::InvalidArgumentError(
        absl::StrCat("conv_to_gates has ", vector_size,
                     " rows, but gru_layer has ", weights.gru_layer.rows));
  }
  // Conditioning is too small a share of the work to have threads of its own.
  absl::StatusOr<Stream> conditioning =
      Start(BuildConditioning(weights, options.type), {});
  if (!conditioning.ok()) return conditioning.status();
  absl::StatusOr<Stream> sampler =
      Start(BuildSampler(weights, options.type), options.sampler);
  if (!sampler.ok()) return sampler.status();
  return Vocoder(*std::move(conditioning), *std::move(sampler), vector_size,
                 options.seed);
}

Vocoder::Vocoder(Stream conditioning, Stream sampler, int vector_size,
                 uint32_t seed)
    : conditioning_(std::move(conditioning)),
      sampler_(std::move(sampler)),
      random_(seed),
      vectors_(kVectorsPerFrame * vector_size),
      sampler_input_(vector_size + kUniforms) {}

bool Vocoder::Process(Frame& frame) {
  if (conditioning_.Step(log_mel_.Next(frame), absl::MakeSpan(vectors_)) !=
      StepResult::kOk) {
    return false;
  }
  const size_t size = vectors_.size() / kVectorsPerFrame;
  const absl::Span<float> uniforms =
      absl::MakeSpan(sampler_input_).last(kUniforms);
  float* out = frame.data();
  for (int vector = 0; vector < kVectorsPerFrame; ++vector) {
    std::copy_n(&vectors_[vector * size], size, sampler_input_.begin());
    for (int step = 0; step < kStepsPerVector; ++step) {
      for (float& uniform : uniforms) uniform = Uniform(random_);
      std::array<float, kBands> bands;
      if (sampler_.Step(sampler_input_, absl::MakeSpan(bands)) !=
          StepResult::kOk) {
        return false;
      }
      for (const float sample : merger_.Next(bands)) *out++ = sample;
    }
  }
  return true;
}

}  // namespace vocoder
