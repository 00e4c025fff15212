// Changes the rate of one channel, with no delay.

#ifndef TOOLS_AUDIO_RESAMPLER_H_
#define TOOLS_AUDIO_RESAMPLER_H_

#include <cstddef>
#include <memory>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"

struct soxr;

namespace sparse_matmul::internal {

class Resampler {
 public:
  // Between equal rates it changes nothing.
  static absl::StatusOr<Resampler> Create(double from, double to);

  // These append to `output` what is ready, and after the last samples the
  // rest.
  absl::Status Push(absl::Span<const float> samples,
                    std::vector<float>& output);
  absl::Status Finish(std::vector<float>& output);

 private:
  absl::Status Process(const float* samples, size_t count,
                       std::vector<float>& output);

  std::shared_ptr<::soxr> soxr_;
};

}  // namespace sparse_matmul::internal

#endif  // TOOLS_AUDIO_RESAMPLER_H_
