#include "numerics/fft.h"

#include <utility>

namespace sparse_matmul::internal {
namespace {

struct Complex {
  Complex operator+(Complex b) const { return {re + b.re, im + b.im}; }
  Complex operator-(Complex b) const { return {re - b.re, im - b.im}; }
  Complex operator*(float b) const { return {re * b, im * b}; }
  Complex operator*(Complex b) const {
    return {re * b.re - im * b.im, re * b.im + im * b.re};
  }
  Complex TimesMinusI() const { return {im, -re}; }

  float re;
  float im;
};

// Each is a whole transform of its few points.

inline void Butterfly(Complex (&x)[2]) {
  const Complex sum = x[0] + x[1];
  x[1] = x[0] - x[1];
  x[0] = sum;
}

inline void Butterfly(Complex (&x)[3]) {
  const Complex sum = x[1] + x[2];
  const Complex turn = ((x[1] - x[2]) * 0.866025404F).TimesMinusI();
  const Complex middle = x[0] - sum * 0.5F;
  x[0] = x[0] + sum;
  x[1] = middle + turn;
  x[2] = middle - turn;
}

inline void Butterfly(Complex (&x)[4]) {
  const Complex even = x[0] + x[2];
  const Complex odd = x[1] + x[3];
  const Complex across = x[0] - x[2];
  const Complex turn = (x[1] - x[3]).TimesMinusI();
  x[0] = even + odd;
  x[1] = across + turn;
  x[2] = even - odd;
  x[3] = across - turn;
}

inline void Butterfly(Complex (&x)[5]) {
  // Of one fifth of a turn, and of two.
  constexpr float kCos[] = {0.309016994F, -0.809016994F};
  constexpr float kSin[] = {0.951056516F, 0.587785252F};
  const Complex sums[] = {x[1] + x[4], x[2] + x[3]};
  const Complex gaps[] = {x[1] - x[4], x[2] - x[3]};
  const Complex near = x[0] + sums[0] * kCos[0] + sums[1] * kCos[1];
  const Complex far = x[0] + sums[0] * kCos[1] + sums[1] * kCos[0];
  const Complex a = (gaps[0] * kSin[0] + gaps[1] * kSin[1]).TimesMinusI();
  const Complex b = (gaps[0] * kSin[1] - gaps[1] * kSin[0]).TimesMinusI();
  x[0] = x[0] + sums[0] + sums[1];
  x[1] = near + a;
  x[2] = far + b;
  x[3] = far - b;
  x[4] = near - a;
}

// `stride` is a number, or a constant for the first pass, whose outer loop the
// compiler can then vectorise.
template <int kRadix, typename Stride>
void RunPass(ptrdiff_t groups, Stride stride, const float* __restrict twiddles,
             const float* __restrict from_re, const float* __restrict from_im,
             float* __restrict to_re, float* __restrict to_im) {
  const ptrdiff_t count = stride;
  for (ptrdiff_t group = 0; group < groups; ++group) {
#ifndef __clang__
#pragma GCC ivdep  // Radix 5 has more stores than g++ will check for overlap.
#endif
    for (ptrdiff_t i = 0; i < count; ++i) {
      Complex x[kRadix];
      for (int k = 0; k < kRadix; ++k) {
        const ptrdiff_t at = i + stride * (group + k * groups);
        x[k] = {from_re[at], from_im[at]};
      }
      Butterfly(x);
      for (ptrdiff_t k = 1; k < kRadix; ++k) {
        const float* twiddle = twiddles + 2 * (k - 1) * groups + group;
        x[k] = x[k] * Complex{twiddle[0], twiddle[groups]};
      }
      for (int k = 0; k < kRadix; ++k) {
        const ptrdiff_t at = i + stride * (kRadix * group + k);
        to_re[at] = x[k].re;
        to_im[at] = x[k].im;
      }
    }
  }
}

template <int kRadix>
void RunPass(ptrdiff_t points, ptrdiff_t stride, const float* twiddles,
             RealFft::Split from, RealFft::Split to) {
  const auto run = [&](auto each) {
    RunPass<kRadix>(points / (kRadix * stride), each, twiddles, from.real,
                    from.imaginary, to.real, to.imaginary);
  };
  if (stride == 1) {
    run(std::integral_constant<ptrdiff_t, 1>());
  } else {
    run(stride);
  }
}

constexpr int kRadices[] = {4, 2, 3, 5};

}  // namespace

std::complex<double> UnitRoot(int64_t k, int64_t n) {
  constexpr double kQuarterTurn = 1.5707963267948966;
  const int64_t quarters = (8 * (k % n) + n) / (2 * n);
  const double angle = kQuarterTurn *
                       static_cast<double>(4 * (k % n) - quarters * n) /
                       static_cast<double>(n);
  // Taylor's series, which need few terms within an eighth of a turn.
  double re = 1;
  double im = 1;
  for (int term = 18; term > 0; term -= 2) {
    re = 1 - re * angle * angle / (term * (term - 1));
    im = 1 - im * angle * angle / (term * (term + 1));
  }
  im *= -angle;
  for (int64_t i = 0; i < quarters; ++i) im = -std::exchange(re, im);
  return {re, im};
}

bool RealFft::Takes(int64_t size) {
  if (size < 2 || size % 2 != 0) return false;
  for (const int radix : kRadices) {
    while (size % radix == 0) size /= radix;
  }
  return size == 1;
}

RealFft::RealFft(int size) : half_(size / 2) {
  int stride = 1;
  for (const int radix : kRadices) {
    for (; half_ / stride % radix == 0; stride *= radix) {
      const int64_t groups = half_ / stride / radix;
      std::vector<float> twiddles(2 * groups * (radix - 1));
      for (int64_t k = 1; k < radix; ++k) {
        for (int64_t group = 0; group < groups; ++group) {
          const std::complex<float> root(UnitRoot(k * group, radix * groups));
          twiddles[(2 * k - 2) * groups + group] = root.real();
          twiddles[(2 * k - 1) * groups + group] = root.imag();
        }
      }
      passes_.push_back({radix, stride, std::move(twiddles)});
    }
  }
  for (int bin = 0; bin < half_; ++bin) {
    const std::complex<float> root(UnitRoot(bin, size));
    cosines_.push_back(root.real());
    sines_.push_back(-root.imag());
  }
}

RealFft::Split RealFft::Transform(Split from, Split to) const {
  for (const Pass& pass : passes_) {
    const float* twiddles = pass.twiddles.data();
    if (pass.radix == 2) RunPass<2>(half_, pass.stride, twiddles, from, to);
    if (pass.radix == 3) RunPass<3>(half_, pass.stride, twiddles, from, to);
    if (pass.radix == 4) RunPass<4>(half_, pass.stride, twiddles, from, to);
    if (pass.radix == 5) RunPass<5>(half_, pass.stride, twiddles, from, to);
    std::swap(from, to);
  }
  return from;
}

void RealFft::Forward(const float* signal, float* scratch,
                      float* spectrum) const {
  const ptrdiff_t n = half_;
  for (ptrdiff_t i = 0; i < n; ++i) {
    scratch[i] = signal[2 * i];
    scratch[n + i] = signal[2 * i + 1];
  }
  const auto [re, im] =
      Transform({scratch, scratch + n}, {scratch + 2 * n, scratch + 3 * n});
  for (ptrdiff_t k = 1; k < n; ++k) {
    const Complex even = {re[k] + re[n - k], im[k] - im[n - k]};
    const Complex odd = {im[k] + im[n - k], re[n - k] - re[k]};
    const Complex bin = (even + odd * Complex{cosines_[k], -sines_[k]}) * 0.5F;
    spectrum[2 * k] = bin.re;
    spectrum[2 * k + 1] = bin.im;
  }
  spectrum[0] = re[0] + im[0];
  spectrum[2 * n] = re[0] - im[0];
  spectrum[1] = spectrum[2 * n + 1] = 0;
}

void RealFft::Inverse(const float* spectrum, float* scratch,
                      float* signal) const {
  const ptrdiff_t n = half_;
  // Exchanging the parts, before and after, makes the transform its inverse.
  float* const im = scratch;
  float* const re = scratch + n;
  re[0] = spectrum[0] + spectrum[2 * n];
  im[0] = spectrum[0] - spectrum[2 * n];
  for (ptrdiff_t k = 1; k < n; ++k) {
    const Complex bin = {spectrum[2 * k], spectrum[2 * k + 1]};
    const Complex mirror = {spectrum[2 * (n - k)], -spectrum[2 * (n - k) + 1]};
    const Complex odd = (bin - mirror) * Complex{cosines_[k], sines_[k]};
    const Complex both = bin + mirror - odd.TimesMinusI();
    re[k] = both.re;
    im[k] = both.im;
  }
  const Split result = Transform({im, re}, {scratch + 2 * n, scratch + 3 * n});
  const float scale = 0.5F / static_cast<float>(n);
  for (ptrdiff_t i = 0; i < n; ++i) {
    signal[2 * i] = result.imaginary[i] * scale;
    signal[2 * i + 1] = result.real[i] * scale;
  }
}

}  // namespace sparse_matmul::internal
