#include "tools/import/front/layers/fourier.h"

#include <algorithm>
#include <complex>
#include <cstddef>
#include <utility>
#include <vector>

#include "layers/limits.h"
#include "numerics/fft.h"
#include "numerics/platform/errors.h"
#include "numerics/platform/status_macros.h"
#include "tools/import/front/layers/broadcast.h"
#include "tools/import/front/layers/indexing.h"
#include "tools/import/front/time/frames.h"
#include "tools/import/front/time/time_axis.h"

namespace sparse_matmul::internal::importer {
namespace {

constexpr BinaryFunction kAdd = BinaryFunction::kAdd;
constexpr BinaryFunction kMultiply = BinaryFunction::kMultiply;

// Of a transform that is computed as a matrix.
constexpr int64_t kLongestSlow = 4096;

int64_t BinsOf(int64_t length) { return length / 2 + 1; }

Weights AsMatrix(int64_t length, bool inverse) {
  const int64_t parts = 2 * BinsOf(length);
  Weights matrix{1,
                 inverse ? length : parts,
                 inverse ? parts : length,
                 std::vector<float>(length * parts),
                 {}};
  for (int64_t part = 0; part < parts; ++part) {
    const int64_t bin = part / 2;
    const double copies = bin == 0 || 2 * bin == length ? 1 : 2;
    for (int64_t i = 0; i < length; ++i) {
      const std::complex<double> root = UnitRoot(bin * i, length);
      const double weight = part % 2 == 0 ? root.real() : root.imag();
      matrix.values[inverse ? i * parts + part : part * length + i] =
          static_cast<float>(
              inverse ? weight * copies / static_cast<double>(length) : weight);
    }
  }
  return matrix;
}

// Works on rows of complex numbers, each a real and an imaginary part.
class Rows {
 public:
  Rows(Emitter& emitter, int64_t count, int64_t length)
      : emitter_(emitter), count_(count), length_(length) {}

  // From real rows to half spectra, or back.
  absl::StatusOr<Elements> Real(const Elements& x, bool inverse) const {
    if (RealFft::Takes(length_))
      return emitter_.Transform({static_cast<int>(length_), inverse}, x);
    if (length_ > kLongestSlow) {
      return Invalid("a length over ", kLongestSlow,
                     " must be even, and have no prime factor above 5");
    }
    return emitter_.Multiply(AsMatrix(length_, inverse), x);
  }

  // The whole spectra of real rows.
  absl::StatusOr<Elements> Whole(const Elements& x) const {
    SM_ASSIGN_OR_RETURN(const Elements half, Real(x, /*inverse=*/false));
    std::vector<int64_t> bins;
    Elements signs;
    for (int64_t bin = 0; bin < length_; ++bin) {
      const bool mirrored = bin >= BinsOf(length_);
      bins.push_back(2 * (mirrored ? length_ - bin : bin));
      signs.insert(signs.end(),
                   {Element::Number(1), Element::Number(mirrored ? -1 : 1)});
    }
    return Scaled(
        Pick(half, {Steps(count_, 2 * BinsOf(length_)), bins, {0, 1}}), signs);
  }

  // The real part of the inverse of whole spectra, which is the inverse of the
  // mean of each bin and its mirror image.
  absl::StatusOr<Elements> RealPartOfInverse(const Elements& x) const {
    std::vector<int64_t> mirrors = Steps(BinsOf(length_), 1);
    for (int64_t& bin : mirrors) bin = 2 * ((length_ - bin) % length_);
    const std::vector<int64_t> rows = Steps(count_, 2 * length_);
    const Element half = Element::Number(0.5);
    const Elements own =
        Scaled(Pick(x, {rows, Steps(2 * BinsOf(length_), 1)}), {half});
    const Elements mirrored =
        Scaled(Pick(x, {rows, mirrors, {0, 1}}), {half, Element::Number(-0.5)});
    return Real(emitter_.Apply(kAdd, own, mirrored), /*inverse=*/true);
  }

  // Times i, or minus i.
  Elements Turned(const Elements& x, double sign) const {
    return Scaled(Pick(x, {Steps(count_ * length_, 2), {1, 0}}),
                  {Element::Number(-sign), Element::Number(sign)});
  }

 private:
  // `factors` repeat to the length of `x`.
  Elements Scaled(const Elements& x, const Elements& factors) const {
    const auto size = static_cast<int64_t>(factors.size());
    return emitter_.Apply(
        kMultiply, x,
        Pick(factors, {Steps(static_cast<int64_t>(x.size()) / size, 0),
                       Steps(size, 1)}));
  }

  Emitter& emitter_;
  int64_t count_;
  int64_t length_;
};

// `x` is [..., points, 2], with as many points as the transform takes.
absl::StatusOr<Elements> TransformRows(Emitter& emitter, const Tensor& x,
                                       int64_t length,
                                       const FourierOptions& options) {
  const int64_t points = x.size() / 2;
  const Rows rows(emitter, points / x.shape[x.rank() - 2], length);
  const Elements& all = x.elements();
  if (options.inverse && options.one_sided) return rows.Real(all, true);
  if (options.inverse) {
    SM_ASSIGN_OR_RETURN(Elements parts, rows.RealPartOfInverse(all));
    SM_ASSIGN_OR_RETURN(const Elements imaginary,
                        rows.RealPartOfInverse(rows.Turned(all, -1)));
    parts.insert(parts.end(), imaginary.begin(), imaginary.end());
    return Pick(parts, {Steps(points, 1), {0, points}});
  }
  const Elements real = Pick(all, {Steps(points, 2)});
  const Elements imaginary = Pick(all, {Steps(points, 2), {1}});
  const bool is_real = imaginary == Elements(points);
  if (options.one_sided) {
    if (!is_real) return Invalid("a one-sided transform needs a real input");
    return rows.Real(real, false);
  }
  SM_ASSIGN_OR_RETURN(Elements spectra, rows.Whole(real));
  if (is_real) return spectra;
  SM_ASSIGN_OR_RETURN(const Elements others, rows.Whole(imaginary));
  return emitter.Apply(kAdd, spectra, rows.Turned(others, 1));
}

// Cuts an axis to `size`, or adds zeros up to that.
Tensor Fitted(const Tensor& x, int axis, int64_t size) {
  std::vector<int64_t> indices = Steps(std::min(size, x.shape[axis]), 1);
  indices.resize(size, kOutside);
  return TakeIndices(x, axis, std::move(indices));
}

}  // namespace

absl::StatusOr<Tensor> Fourier(const Context& context, const Tensor& x,
                               int axis, const FourierOptions& options) {
  const int last = x.rank() - 1;
  if (axis >= last || x.size() == 0 || x.shape[last] > 2) {
    return Invalid("its input, of shape ", ShapeName(x.shape),
                   ", does not end in an axis of one or two parts");
  }
  if (x.has_time_on(axis) || x.has_time_on(last))
    return MixesSteps("it transforms the time axis");
  const bool from_half = options.inverse && options.one_sided;
  const int64_t length = options.length.value_or(
      from_half ? 2 * (x.shape[axis] - 1) : x.shape[axis]);
  if (length < 1) return Invalid("its length is ", length);
  SM_RETURN_IF_ERROR(
      CheckShape({x.size() / x.shape[axis] / x.shape[last], length + 2, 2},
                 kMaxDimension));

  std::vector<int> order = AxesFrom(0, x.rank());
  std::rotate(order.begin() + axis, order.begin() + axis + 1, order.end() - 1);
  Tensor y = Transposed(
      Fitted(Fitted(x, axis, from_half ? BinsOf(length) : length), last, 2),
      order);
  SM_ASSIGN_OR_RETURN(Elements elements,
                      TransformRows(context.emitter, y, length, options));
  y.shape[last - 1] = options.one_sided && !from_half ? BinsOf(length) : length;
  y.shape[last] = from_half ? 1 : 2;
  std::vector<int> back(order.size());
  for (int i = 0; i <= last; ++i) back[order[i]] = i;
  return Transposed(ShapedLike(y, std::move(elements)), back);
}

absl::StatusOr<Tensor> ShortTimeFourier(Context& context, Tensor x,
                                        const StftOptions& options) {
  const auto [length, hop, window, one_sided] = options;
  if (x.rank() != 3) return Invalid("its signal must have three axes");
  if (x.has_time_on(2)) return MixesSteps("it cuts the time axis into frames");
  if (x.has_time_on(1) && hop > 0 && length > 0) {
    SM_ASSIGN_OR_RETURN(x, CoverWindows(context, x, length - 1, hop));
  }
  if (hop < 1 || length < 1 || length > x.shape[1] ||
      (window != nullptr && window->size() != length)) {
    return Invalid("its frames do not fit its window or its signal, of shape ",
                   ShapeName(x.shape));
  }
  const int64_t count = (x.shape[1] - length) / hop + 1;
  const int64_t parts = x.shape[2];
  SM_RETURN_IF_ERROR(context.CheckSize({x.shape[0], count, length, parts}));
  Offsets offsets = OffsetsOf(x.shape);
  offsets[1] = Steps(length, parts);
  offsets.insert(offsets.begin() + 1, Steps(count, hop * parts));
  Tensor frames = Pick(x, offsets);
  if (window != nullptr) {
    SM_ASSIGN_OR_RETURN(frames, Combine(context, kMultiply, frames,
                                        {{length, 1}, window->elements()}));
  }
  return Fourier(context, frames, 2, {length, /*inverse=*/false, one_sided});
}

}  // namespace sparse_matmul::internal::importer
