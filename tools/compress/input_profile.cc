#include "tools/compress/input_profile.h"

#include <algorithm>
#include <cmath>

namespace sparse_matmul::internal {
namespace {

// A value under this share of another is near zero beside it.
constexpr double kSmall = 0.25;

constexpr double kLeastCorrelation = 0.3;

std::vector<ElementProfile> ElementsOf(absl::Span<const double> values,
                                       size_t size) {
  const size_t steps = values.size() / size;
  std::vector<ElementProfile> elements(size);
  for (size_t i = 0; i < values.size(); ++i) {
    ElementProfile& element = elements[i % size];
    element.mean += values[i] / steps;
    element.least = i < size ? values[i] : std::min(element.least, values[i]);
    element.most = i < size ? values[i] : std::max(element.most, values[i]);
  }
  for (size_t i = 0; i < values.size(); ++i) {
    const double offset = values[i] - elements[i % size].mean;
    elements[i % size].deviation += offset * offset / steps;
  }
  for (ElementProfile& element : elements)
    element.deviation = std::sqrt(element.deviation);
  return elements;
}

// Steps are laid end to end, so an input of one value is compared along time.
bool NeighboursAreRelated(absl::Span<const double> values,
                          const std::vector<ElementProfile>& elements) {
  double last = 0;
  double products = 0;
  double squares = 0;
  for (size_t i = 0; i < values.size(); ++i) {
    const ElementProfile& element = elements[i % elements.size()];
    if (!element.moves()) continue;
    const double score = (values[i] - element.mean) / element.deviation;
    products += score * last;
    squares += score * score;
    last = score;
  }
  return std::abs(products) > kLeastCorrelation * squares;
}

// Whether the means lie on a curve, which those in mixed units would not.
bool MeansAreSmooth(const std::vector<ElementProfile>& elements) {
  constexpr size_t kFewestBands = 16;
  if (elements.size() < kFewestBands) return false;
  double mean = 0;
  for (const ElementProfile& element : elements)
    mean += element.mean / elements.size();
  double jumps = 0;
  double spread = 0;
  for (size_t i = 1; i < elements.size(); ++i) {
    const double jump = elements[i].mean - elements[i - 1].mean;
    const double offset = elements[i].mean - mean;
    jumps += jump * jump;
    spread += offset * offset;
  }
  return jumps < kSmall * spread;
}

}  // namespace

double InputProfile::Doubling(size_t element) const {
  // The unit is unknown, so a deviation is taken to be 15 dB, as it is in a log
  // spectrum of speech.
  constexpr double kDeviations = 0.4;
  return kDeviations * (kind == InputKind::kLogSpectrum
                            ? deviation
                            : elements[element].deviation);
}

InputProfile ProfileOf(absl::Span<const double> values, size_t size) {
  InputProfile profile;
  profile.elements = ElementsOf(values, size);
  int moving = 0;
  int centred = 0;
  int grounded = 0;
  bool negative = false;
  double means = 0;
  double powers = 0;
  for (const ElementProfile& element : profile.elements) {
    if (!element.moves()) continue;
    ++moving;
    centred += std::abs(element.mean) < kSmall * element.deviation ? 1 : 0;
    grounded += element.least < kSmall * element.mean ? 1 : 0;
    negative |= element.least < 0;
    means += element.mean;
    powers +=
        element.mean * element.mean + element.deviation * element.deviation;
  }
  if (moving == 0) return profile;
  profile.mean = means / moving;
  profile.rms = std::sqrt(powers / moving);
  profile.deviation =
      std::sqrt(std::max(powers / moving - profile.mean * profile.mean, 0.0));
  if (!negative && 2 * grounded > moving) {
    profile.kind = InputKind::kMagnitudes;
  } else if (negative && 2 * centred > moving) {
    profile.kind = NeighboursAreRelated(values, profile.elements)
                       ? InputKind::kWaveform
                       : InputKind::kCentred;
  } else if (MeansAreSmooth(profile.elements)) {
    profile.kind = InputKind::kLogSpectrum;
  }
  return profile;
}

}  // namespace sparse_matmul::internal
