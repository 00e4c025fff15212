// Removes noise from a recording of speech. See docs/recipes.md.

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
#include "dtln.h"
#include "sparse_matmul/block_adapter.h"

namespace denoise {
namespace {

absl::Status DenoiseFile(const sparse_matmul::Model& model,
                         const std::string& input, const std::string& output) {
  constexpr size_t kBlock = 256;  // Any size will do.
  auto denoiser = sparse_matmul::BlockAdapter::Create(model);
  if (!denoiser.ok()) return denoiser.status();
  absl::StatusOr<std::vector<float>> samples =
      examples::ReadWav(input, kSampleRate);
  if (!samples.ok()) return samples.status();

  // Silence after the end pushes the last samples through the delay.
  samples->resize(samples->size() + denoiser->latency());
  const absl::Span<float> all = absl::MakeSpan(*samples);
  for (size_t at = 0; at < all.size(); at += kBlock) {
    // This is the part for an audio callback.
    const absl::Span<float> block = all.subspan(at, kBlock);
    if (denoiser->Process(block, block) != sparse_matmul::StepResult::kOk) {
      return absl::InvalidArgumentError(
          absl::StrCat(input, ": NaN or infinity near sample ", at));
    }
  }
  return examples::WriteWav(output, kSampleRate,
                            all.subspan(denoiser->latency()));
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
  const auto model = LoadDtln(mask_model, refine_model);
  if (!model.ok()) return model.status();
  return DenoiseFile(*model, input, output);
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
