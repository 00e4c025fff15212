// Mono audio files, with samples in [-1, 1]. An error names the file.

#ifndef EXAMPLES_COMMON_WAV_H_
#define EXAMPLES_COMMON_WAV_H_

#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/types/span.h"

namespace examples {

// Reads any encoding. Another rate, or more channels, is an error.
absl::StatusOr<std::vector<float>> ReadWav(const std::string& path,
                                           int sample_rate);

// Whether `WriteWav` could write there, so that long work is not done in vain.
// It leaves every file as it was.
absl::Status CheckWritable(const std::string& path);

// Writes 16-bit samples, clipping any that are too loud.
absl::Status WriteWav(const std::string& path, int sample_rate,
                      absl::Span<const float> samples);

}  // namespace examples

#endif  // EXAMPLES_COMMON_WAV_H_
