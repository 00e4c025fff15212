#include "tools/audio/resampler.h"

#include <soxr.h>

#include <algorithm>

#include "numerics/platform/errors.h"

namespace sparse_matmul::internal {

absl::StatusOr<Resampler> Resampler::Create(double from, double to) {
  constexpr double kMostRatio = 256;
  Resampler resampler;
  if (from == to) return resampler;
  if (!(from > 0 && to > 0 && std::max(from / to, to / from) <= kMostRatio))
    return Invalid("the rates ", from, " and ", to, " Hz are more than ",
                   kMostRatio, " times apart");
  soxr_error_t error = nullptr;
  soxr* const made =
      soxr_create(from, to, 1, &error, nullptr, nullptr, nullptr);
  if (made == nullptr)
    return Invalid("cannot resample: ", soxr_strerror(error));
  resampler.soxr_.reset(made, soxr_delete);
  return resampler;
}

absl::Status Resampler::Push(absl::Span<const float> samples,
                             std::vector<float>& output) {
  if (soxr_ != nullptr && !samples.empty())
    return Process(samples.data(), samples.size(), output);
  output.insert(output.end(), samples.begin(), samples.end());
  return absl::OkStatus();
}

absl::Status Resampler::Finish(std::vector<float>& output) {
  return soxr_ != nullptr ? Process(nullptr, 0, output) : absl::OkStatus();
}

// Null stands for the end.
absl::Status Resampler::Process(const float* samples, size_t count,
                                std::vector<float>& output) {
  constexpr size_t kRoom = 4096;
  for (size_t made = kRoom; made == kRoom || count > 0;) {
    const size_t size = output.size();
    output.resize(size + kRoom);
    size_t taken = 0;
    if (const soxr_error_t error = soxr_process(
            soxr_.get(), samples, count, &taken, &output[size], kRoom, &made))
      return Invalid("cannot resample: ", error);
    output.resize(size + made);
    if (samples != nullptr) samples += taken;
    count -= taken;
  }
  return absl::OkStatus();
}

}  // namespace sparse_matmul::internal
