// Joins four frequency bands into one signal at four times their rate, with two
// levels of all-pass quadrature mirror filters.

#ifndef EXAMPLES_VOCODER_BAND_MERGER_H_
#define EXAMPLES_VOCODER_BAND_MERGER_H_

#include <array>

namespace vocoder {

class BandMerger {
 public:
  // Maps the next sample of each band, lowest first, to four consecutive
  // samples. They are whole numbers in the range of int16.
  std::array<float, 4> Next(const std::array<float, 4>& bands);

 private:
  // Joins two bands.
  class Stage {
   public:
    std::array<float, 2> Next(double low, double high);

   private:
    // The delays of the filters that give the even and the odd samples.
    std::array<double, 3> even_{};
    std::array<double, 3> odd_{};
  };

  Stage low_;
  Stage high_;
  Stage whole_;
};

}  // namespace vocoder

#endif  // EXAMPLES_VOCODER_BAND_MERGER_H_
