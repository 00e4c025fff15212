#include "denoiser.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "absl/types/span.h"

namespace denoise {
namespace {

using sparse_matmul::Model;
using sparse_matmul::StepResult;
using sparse_matmul::Stream;

// Starts a model that must map `size` values to as many.
absl::StatusOr<Stream> Start(const std::string& path, const char* place,
                             int size) {
  const absl::StatusOr<Model> model = Model::Load(path);
  if (!model.ok()) return model.status();
  if (model->input_size() != size || model->output_size() != size) {
    return absl::InvalidArgumentError(absl::StrCat(
        path, ": it maps ", model->input_size(), " values to ",
        model->output_size(), ", but DTLN's ", place, " model maps ", size,
        " to ", size, "; are the two models in the right order?"));
  }
  return model->NewStream();
}

}  // namespace

absl::StatusOr<Denoiser> Denoiser::Load(const std::string& mask_path,
                                        const std::string& refine_path) {
  absl::StatusOr<Stream> mask = Start(mask_path, "first", kBins);
  if (!mask.ok()) return mask.status();
  absl::StatusOr<Stream> refine = Start(refine_path, "second", kFrame);
  if (!refine.ok()) return refine.status();

  Denoiser denoiser(*std::move(mask), *std::move(refine));
  if (denoiser.forward_ == nullptr || denoiser.inverse_ == nullptr) {
    return absl::ResourceExhaustedError("out of memory");
  }
  return denoiser;
}

Denoiser::Denoiser(Stream mask, Stream refine)
    : mask_(std::move(mask)),
      refine_(std::move(refine)),
      forward_(kiss_fftr_alloc(kFrame, /*inverse_fft=*/0, nullptr, nullptr)),
      inverse_(kiss_fftr_alloc(kFrame, /*inverse_fft=*/1, nullptr, nullptr)) {}

bool Denoiser::Process(Hop& samples) {
  std::copy(recent_.begin() + kHop, recent_.end(), recent_.begin());
  std::copy(samples.begin(), samples.end(), recent_.end() - kHop);

  Frame masked;
  Frame refined;
  if (!Mask(masked) ||
      refine_.Step(masked, absl::MakeSpan(refined)) != StepResult::kOk) {
    return false;
  }

  for (int i = 0; i < kFrame; ++i) {
    overlap_[i] = refined[i] + (i < kDelay ? overlap_[i + kHop] : 0);
  }
  std::copy_n(overlap_.begin(), kHop, samples.begin());
  return true;
}

bool Denoiser::Mask(Frame& masked) {
  std::array<kiss_fft_cpx, kBins> spectrum;
  kiss_fftr(forward_.get(), recent_.data(), spectrum.data());

  std::array<float, kBins> magnitudes;
  for (int i = 0; i < kBins; ++i) {
    magnitudes[i] = std::hypot(spectrum[i].r, spectrum[i].i);
  }
  std::array<float, kBins> mask;
  if (mask_.Step(magnitudes, absl::MakeSpan(mask)) != StepResult::kOk) {
    return false;
  }

  for (int i = 0; i < kBins; ++i) {
    // The inverse transform multiplies by its length.
    const float gain = mask[i] / kFrame;
    spectrum[i].r *= gain;
    spectrum[i].i *= gain;
  }
  kiss_fftri(inverse_.get(), spectrum.data(), masked.data());
  return true;
}

}  // namespace denoise
