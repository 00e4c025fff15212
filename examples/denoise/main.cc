// Removes noise from a recording of speech. See examples/README.md.

#include <algorithm>
#include <cstddef>
#include <cstdlib>
#include <filesystem>
#include <iostream>
#include <string>
#include <system_error>
#include <vector>

#include "../common/wav.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/types/span.h"
#include "denoiser.h"

namespace denoise {
namespace {

absl::Status DenoiseFile(Denoiser& denoiser, const std::string& input,
                         const std::string& output) {
  absl::StatusOr<std::vector<float>> samples =
      examples::ReadWav(input, Denoiser::kSampleRate);
  if (!samples.ok()) return samples.status();

  // Silence after the end pushes the last samples through the delay.
  const size_t length = samples->size();
  samples->resize(length + Denoiser::kDelay + Denoiser::kHop);
  for (size_t at = 0; at < length + Denoiser::kDelay; at += Denoiser::kHop) {
    Denoiser::Hop hop;
    std::copy_n(&(*samples)[at], hop.size(), hop.begin());
    if (!denoiser.Process(hop)) {
      return absl::InvalidArgumentError(
          absl::StrCat(input, ": NaN or infinity near sample ", at));
    }
    std::copy(hop.begin(), hop.end(), &(*samples)[at]);
  }
  return examples::WriteWav(
      output, Denoiser::kSampleRate,
      absl::MakeSpan(*samples).subspan(Denoiser::kDelay, length));
}

absl::Status Run(const std::string& mask_model, const std::string& refine_model,
                 const std::string& input, const std::string& output) {
  for (const std::string& source : {mask_model, refine_model, input}) {
    std::error_code missing;
    if (std::filesystem::equivalent(source, output, missing)) {
      return absl::InvalidArgumentError(
          absl::StrCat(output, ": the output would overwrite an input"));
    }
  }
  if (absl::Status status = examples::CheckWritable(output); !status.ok())
    return status;
  absl::StatusOr<Denoiser> denoiser = Denoiser::Load(mask_model, refine_model);
  if (!denoiser.ok()) return denoiser.status();
  return DenoiseFile(*denoiser, input, output);
}

}  // namespace
}  // namespace denoise

int main(int argc, char** argv) {
  if (argc != 5) {
    std::cerr << "usage: denoise dtln_1.smm dtln_2.smm noisy.wav clean.wav\n";
    return 2;
  }
  const absl::Status status = denoise::Run(argv[1], argv[2], argv[3], argv[4]);
  if (!status.ok()) std::cerr << "denoise: " << status.message() << '\n';
  return status.ok() ? EXIT_SUCCESS : EXIT_FAILURE;
}
