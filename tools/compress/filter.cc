#include "tools/compress/filter.h"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <numeric>

namespace sparse_matmul::internal {
namespace {

constexpr double kPole = 0.9;
constexpr double kBoomyPole = 0.98;
constexpr int kMufflingPasses = 8;
constexpr int kNotches = 4;
constexpr double kEcho = 0.8;

double PoleOf(Filter filter) {
  return filter == Filter::kBoomy ? kBoomyPole : kPole;
}

// Adds to each value `gain` times the one that came `delay` before it.
void AddEcho(size_t delay, double gain, std::vector<double>& values) {
  for (size_t i = values.size(); i-- > delay;)
    values[i] += gain * values[i - delay];
}

void FilterWaveform(Filter filter, std::vector<double>& values) {
  if (filter == Filter::kBright) {
    AddEcho(1, -kPole, values);
  } else if (filter == Filter::kDull || filter == Filter::kBoomy) {
    for (size_t i = 1; i < values.size(); ++i)
      values[i] += PoleOf(filter) * values[i - 1];
  } else if (filter == Filter::kMuffled) {
    for (int pass = 0; pass < kMufflingPasses; ++pass) AddEcho(1, 1, values);
  } else {
    AddEcho(size_t{2} * kNotches, kEcho, values);
  }
}

// Roughly that of `FilterWaveform`, in one of `size` bands. It is positive, and
// needs no function whose last bit differs between maths libraries.
double Response(Filter filter, size_t band, size_t size) {
  const double frequency = (static_cast<double>(band) + 0.5) / size;
  const double rising = 1 - PoleOf(filter) + 2 * PoleOf(filter) * frequency;
  if (filter == Filter::kBright) return rising;
  if (filter == Filter::kDull || filter == Filter::kBoomy) return 1 / rising;
  if (filter == Filter::kMuffled) {
    constexpr double kDeepest = 0x1p-8;
    double response = 1;
    for (int pass = 0; pass < kMufflingPasses; ++pass)
      response *= 1 - frequency * frequency;
    return std::max(response, kDeepest);
  }
  const double phase = std::fmod(kNotches * frequency, 1);
  return 1 - kEcho + 2 * kEcho * std::abs(2 * phase - 1);
}

// The logarithm to base 2, in straight lines between the powers of two.
double Doublings(double factor) {
  int exponent = 0;
  const double fraction = std::frexp(factor, &exponent);
  return exponent + 2 * fraction - 2;
}

void FilterLevels(Filter filter, const InputProfile& profile,
                  std::vector<double>& values) {
  const size_t size = profile.elements.size();
  std::vector<double> gains(size);
  for (size_t i = 0; i < size; ++i)
    gains[i] = Doublings(Response(filter, i, size));
  const double mean = std::accumulate(gains.begin(), gains.end(), 0.0) / size;
  for (size_t i = 0; i < values.size(); ++i)
    values[i] += (gains[i % size] - mean) * profile.Doubling(i % size);
}

double Energy(const std::vector<double>& values) {
  return std::inner_product(values.begin(), values.end(), values.begin(), 0.0);
}

}  // namespace

void ApplyFilter(Filter filter, const InputProfile& profile,
                 std::vector<double>& values) {
  if (filter == Filter::kNone || profile.kind == InputKind::kCentred) return;
  if (profile.has_levels()) {
    FilterLevels(filter, profile, values);
    return;
  }
  const double energy = Energy(values);
  if (profile.kind == InputKind::kWaveform) {
    FilterWaveform(filter, values);
  } else {
    const size_t size = profile.elements.size();
    for (size_t i = 0; i < values.size(); ++i)
      values[i] *= Response(filter, i % size, size);
  }
  const double filtered = Energy(values);
  if (filtered == 0) return;
  const double scale = std::sqrt(energy / filtered);
  for (double& value : values) value *= scale;
}

}  // namespace sparse_matmul::internal
