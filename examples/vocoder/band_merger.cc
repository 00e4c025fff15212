#include "band_merger.h"

#include <algorithm>
#include <cmath>
#include <cstddef>

namespace vocoder {
namespace {

// In units of 2^-16.
constexpr std::array<int, 3> kEvenPoles = {6418, 36982, 57261};
constexpr std::array<int, 3> kOddPoles = {21333, 49062, 63010};

// A cascade of the filters (a + 1/z) / (1 + a/z), and then rounding to int16.
float AllPass(const std::array<int, 3>& poles, std::array<double, 3>& delays,
              double x) {
  for (size_t i = 0; i < poles.size(); ++i) {
    const double a = poles[i] * 0x1p-16;
    const double y = a * x + delays[i];
    delays[i] = x - a * y;
    x = y;
  }
  return static_cast<float>(std::trunc(std::clamp(x, -32768.0, 32767.0)));
}

}  // namespace

std::array<float, 2> BandMerger::Stage::Next(double low, double high) {
  return {AllPass(kEvenPoles, even_, low + high),
          AllPass(kOddPoles, odd_, low - high)};
}

std::array<float, 4> BandMerger::Next(const std::array<float, 4>& bands) {
  // Splitting mirrors the upper half of the spectrum, so its bands swap places.
  const std::array<float, 2> low = low_.Next(bands[0], bands[1]);
  const std::array<float, 2> high = high_.Next(bands[3], bands[2]);
  const std::array<float, 2> first = whole_.Next(low[0], high[0]);
  const std::array<float, 2> second = whole_.Next(low[1], high[1]);
  return {first[0], first[1], second[0], second[1]};
}

}  // namespace vocoder
