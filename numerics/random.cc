#include "sparse_matmul/internal/random.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>

#include "absl/base/casts.h"

namespace sparse_matmul::internal {
namespace {

// e^x for x <= 0, to about one part in a million, and zero for NaN. The C
// library's exp differs between platforms, and so would the samples.
float ExpOfNonPositive(float x) {
  constexpr float kLog2E = 1.44269504F;
  constexpr float kLn2 = 0.693147181F;
  if (!(x > -87)) return 0;
  const int power = static_cast<int>(x * kLog2E - 0.5F);
  const float rest = x - static_cast<float>(power) * kLn2;
  float series = 1.0F / 720;
  for (const float term : {1.0F / 120, 1.0F / 24, 1.0F / 6, 0.5F, 1.0F, 1.0F}) {
    series = series * rest + term;
  }
  return series * absl::bit_cast<float>((power + 127) << 23);
}

}  // namespace

float Uniform(std::minstd_rand& generator) {
  constexpr float kJustBelowOne = 0x1.fffffep-1F;
  const auto draw = static_cast<float>(generator() - std::minstd_rand::min());
  return std::min(draw * 0x1p-31F, kJustBelowOne);
}

float Uniform(std::minstd_rand& generator, float low, float high) {
  return static_cast<float>(low + (double{high} - low) * Uniform(generator));
}

int SampleSoftmax(absl::Span<float> logits, float temperature,
                  std::minstd_rand& generator) {
  float largest = -std::numeric_limits<float>::infinity();
  for (const float logit : logits) largest = std::max(largest, logit);
  // Dividing by -0.0 would turn the signs.
  temperature = std::abs(temperature);
  float total = 0;
  for (float& logit : logits) {
    total += logit == largest
                 ? 1
                 : ExpOfNonPositive((logit - largest) / temperature);
    logit = total;
  }
  const float target = Uniform(generator) * total;
  return static_cast<int>(
      std::upper_bound(logits.begin(), logits.end() - 1, target) -
      logits.begin());
}

}  // namespace sparse_matmul::internal
