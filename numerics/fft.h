// The fast Fourier transform of real signals. It uses only arithmetic that IEEE
// 754 defines exactly, in a fixed order, so it gives the same bits everywhere.

#ifndef NUMERICS_FFT_H_
#define NUMERICS_FFT_H_

#include <complex>
#include <cstddef>
#include <cstdint>
#include <vector>

namespace sparse_matmul::internal {

// exp(-2 pi i k / n), with the same bits everywhere. `k` is not negative.
std::complex<double> UnitRoot(int64_t k, int64_t n);

class RealFft {
 public:
  // Whether `size` is even, and has no prime factor above 5.
  static bool Takes(int64_t size);

  explicit RealFft(int size);

  size_t scratch_floats() const { return size_t{4} * half_; }

  // As NumPy's rfft and irfft. A spectrum has `size / 2 + 1` bins, each a real
  // and an imaginary part.
  void Forward(const float* signal, float* scratch, float* spectrum) const;
  void Inverse(const float* spectrum, float* scratch, float* signal) const;

  // Complex numbers, with their parts kept apart.
  struct Split {
    float* real;
    float* imaginary;
  };

 private:
  // One pass of a complex transform of `half_` points, in Stockham's order.
  struct Pass {
    int radix;
    int stride;  // The product of the radices before it.
    // For each output of a butterfly but the first: the real parts for every
    // group, and then the imaginary ones.
    std::vector<float> twiddles;
  };

  // Returns whichever of the two holds the result.
  Split Transform(Split from, Split to) const;

  int half_;
  std::vector<Pass> passes_;
  // What joins the transforms of the even and the odd samples, by bin.
  std::vector<float> cosines_;
  std::vector<float> sines_;
};

}  // namespace sparse_matmul::internal

#endif  // NUMERICS_FFT_H_
