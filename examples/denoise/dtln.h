// The DTLN speech denoiser: one model masks each frame's spectrum, and another
// refines the masked frame in the time domain.

#ifndef EXAMPLES_DENOISE_DTLN_H_
#define EXAMPLES_DENOISE_DTLN_H_

#include <string>

#include "absl/status/statusor.h"
#include "sparse_matmul/model.h"

namespace denoise {

inline constexpr int kSampleRate = 16000;

// Joins the two converted models into one, from samples to samples. An error
// names the file.
absl::StatusOr<sparse_matmul::Model> LoadDtln(const std::string& mask_path,
                                              const std::string& refine_path);

}  // namespace denoise

#endif  // EXAMPLES_DENOISE_DTLN_H_
