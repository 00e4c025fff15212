#include "tools/import/front/layers/transposed_convolution.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "layers/limits.h"
#include "layers/model/ops/operations.h"
#include "numerics/platform/errors.h"
#include "numerics/platform/status_macros.h"
#include "tools/import/front/layers/broadcast.h"
#include "tools/import/front/time/frames.h"
#include "tools/import/front/time/time_axis.h"

namespace sparse_matmul::internal::importer {
namespace {

// Along one spatial axis, input i times tap t lands on output
// i * stride + t * dilation - cropped.
struct TransposedAxis {
  int64_t inputs = 1;
  int64_t taps = 1;
  int64_t stride = 1;
  int64_t dilation = 1;
  int64_t cropped = 0;
  int64_t outputs = 1;

  // The taps that land on one output are this far apart.
  int64_t spacing() const { return stride / std::gcd(stride, dilation); }
  // The most that do.
  int64_t terms() const { return (taps + spacing() - 1) / spacing(); }

  // From the first tap to the last.
  int64_t reach() const { return (taps - 1) * dilation; }

  // Whether its only input reaches past its own outputs, as in a causal layer
  // that is given one frame.
  bool OverlapsNextFrame() const {
    return inputs == 1 && cropped == 0 && reach() >= stride;
  }
};

absl::Status CheckOptions(const TransposedConvOptions& options, size_t axes) {
  const auto check = [](const char* name, const Shape& list, size_t size) {
    if (list.empty() || (list.size() == size &&
                         *std::min_element(list.begin(), list.end()) >= 0)) {
      return absl::OkStatus();
    }
    return Invalid(Describe("attribute", name), " does not fit its kernel");
  };
  SM_RETURN_IF_ERROR(check("dilations", options.window.dilations, axes));
  SM_RETURN_IF_ERROR(check("output_padding", options.output_padding, axes));
  SM_RETURN_IF_ERROR(check("output_shape", options.output_shape, axes));
  SM_RETURN_IF_ERROR(check("pads", options.window.pads, 2 * axes));
  return check("strides", options.window.strides, axes);
}

absl::StatusOr<TransposedAxis> ResolveAxisOptions(
    const Shape& shape, int axis, int64_t taps,
    const TransposedConvOptions& options) {
  const int axes = static_cast<int>(shape.size()) - 2;
  const auto read = [](const Shape& list, int i, int64_t otherwise) {
    return list.empty() ? otherwise : list[i];
  };
  TransposedAxis along{shape[axis + 2], taps,
                       read(options.window.strides, axis, 1),
                       read(options.window.dilations, axis, 1)};
  const int64_t full = (along.inputs - 1) * along.stride +
                       (along.taps - 1) * along.dilation + 1 +
                       read(options.output_padding, axis, 0);
  const Padding mode = options.window.padding;
  const bool sized = !options.output_shape.empty();
  if (sized || mode == Padding::kSameUpper || mode == Padding::kSameLower) {
    along.outputs = read(options.output_shape, axis,
                         std::min(along.inputs * along.stride, full));
    const int64_t excess = std::max<int64_t>(full - along.outputs, 0);
    along.cropped = (excess + (mode == Padding::kSameUpper ? 0 : 1)) / 2;
  } else if (mode == Padding::kValid) {
    along.outputs = full;
  } else {
    along.cropped = read(options.window.pads, axis, 0);
    along.outputs =
        full - along.cropped - read(options.window.pads, axes + axis, 0);
  }
  if (std::min({along.stride, along.dilation, along.outputs}) < 1) {
    return Invalid("a kernel size, stride, dilation or pad is out of range");
  }
  return along;
}

// The offsets of the products that land on each output, as [outputs, terms].
std::vector<int64_t> Landings(const TransposedAxis& along, int64_t input_stride,
                              int64_t tap_stride) {
  const int64_t spacing = along.spacing();
  const int64_t terms = along.terms();
  std::vector<int64_t> offsets(along.outputs * terms, kOutside);
  for (int64_t i = 0; i < along.inputs; ++i) {
    for (int64_t tap = 0; tap < along.taps; ++tap) {
      const int64_t output =
          i * along.stride + tap * along.dilation - along.cropped;
      if (output < 0 || output >= along.outputs) continue;
      offsets[output * terms + tap / spacing] =
          i * input_stride + tap * tap_stride;
    }
  }
  return offsets;
}

// With one channel a group, a matrix would be nearly all zeros. It returns
// [taps, positions, channels].
absl::StatusOr<Elements> ScaleByTaps(Emitter& emitter, const Tensor& x,
                                     const Tensor& w) {
  const int64_t channels = w.shape[0];
  const int64_t taps = w.size() / channels;
  Elements products;
  for (int64_t tap = 0; tap < taps; ++tap) {
    SM_ASSIGN_OR_RETURN(
        const Elements some,
        emitter.Filter(
            {Floats(Pick(w.elements(), {Steps(channels, taps), {tap}})),
             std::vector<float>(channels)},
            x.elements()));
    products.insert(products.end(), some.begin(), some.end());
  }
  return products;
}

// Returns [batch, positions..., output channels, taps...]. In memory, channels
// lie side by side.
absl::StatusOr<Tensor> MultiplyByTaps(const Context& context,
                                      const Tensor& input, const Tensor& w,
                                      int64_t groups) {
  constexpr int64_t kMostTapsToScale = 32;
  const int64_t cols = w.shape[0] / groups;
  const int64_t outputs = w.shape[1];
  const int64_t taps = w.size() / w.shape[0] / outputs;
  const Tensor x = ChannelsLast(input);
  const int64_t positions = x.size() / w.shape[0];
  SM_RETURN_IF_ERROR(context.CheckSize({positions, groups, outputs, taps}));
  Tensor y;
  if (groups > 1 && cols == 1 && outputs == 1 && taps <= kMostTapsToScale) {
    SM_ASSIGN_OR_RETURN(Elements products, ScaleByTaps(context.emitter, x, w));
    y = Transposed({{taps, positions, groups}, std::move(products)}, {1, 2, 0});
  } else {
    const Tensor matrix =
        Transposed({{groups, cols, outputs, taps}, w.elements()}, {0, 3, 2, 1});
    SM_ASSIGN_OR_RETURN(
        Elements products,
        context.emitter.Multiply(
            {groups, taps * outputs, cols, Floats(matrix.elements()), {}},
            x.elements()));
    y = Transposed({{positions * groups, taps, outputs}, std::move(products)},
                   {0, 2, 1});
  }
  y.shape = x.shape;
  y.shape.back() = groups * outputs;
  y.shape.insert(y.shape.end(), w.shape.begin() + 2, w.shape.end());
  return y;
}

absl::StatusOr<Tensor> AddOverlaps(const Context& context, const Tensor& x,
                                   const Tensor& products,
                                   const TransposedConvOptions& options) {
  const int axes = x.rank() - 2;
  const Shape strides = Strides(products.shape);
  Shape shape = {products.shape[0], products.shape[axes + 1]};
  Offsets offsets = {Steps(shape[0], strides[0]),
                     Steps(shape[1], strides[axes + 1])};
  // [batch, channels, outputs, terms, outputs, terms...], and the order of its
  // axes that puts all the terms last.
  Shape interleaved = shape;
  std::vector<int> order = {0, 1};
  std::vector<std::pair<int, int64_t>> tails;  // An axis, and an output on it.
  for (int axis = 0; axis < axes; ++axis) {
    SM_ASSIGN_OR_RETURN(
        const TransposedAxis along,
        ResolveAxisOptions(x.shape, axis, products.shape[axes + axis + 2],
                           options));
    if (along.OverlapsNextFrame() && along.outputs <= along.stride)
      RecordMissingHistory(context, x);
    SM_RETURN_IF_ERROR(
        context.CheckSize({Count(interleaved), along.outputs, along.terms()}));
    if (along.OverlapsNextFrame() && along.outputs > along.reach())
      tails.emplace_back(axis + 2, along.reach());
    shape.push_back(along.outputs);
    interleaved.insert(interleaved.end(), {along.outputs, along.terms()});
    offsets.push_back(
        Landings(along, strides[axis + 1], strides[axes + axis + 2]));
    order.insert(order.begin() + axis + 2, 2 * axis + 2);
    order.push_back(2 * axis + 3);
  }
  const Tensor terms =
      Transposed({interleaved, Pick(products.elements(), offsets)}, order);
  Elements y =
      context.emitter.Reduce(Reduction::kSum, terms.elements(), Count(shape));
  for (const auto& [axis, output] : tails) {
    context.findings.overlaps.push_back({{context.layer, x.time.has_value()},
                                         y[0],
                                         y[output * Strides(shape)[axis]]});
  }
  return Tensor(shape, std::move(y), x.time);
}

struct Layer {
  Tensor x;
  Tensor weights;
  TransposedConvOptions options;
  // The frames to drop from each end of the result.
  int64_t front = 0;
  int64_t back = 0;
};

// The frames whose taps reach a later one's outputs, by how much earlier they
// are.
std::vector<int64_t> FindLags(const TransposedAxis& along) {
  std::vector<int64_t> lags = Steps(along.taps, along.dilation);
  for (int64_t& lag : lags) lag /= along.stride;
  lags.erase(std::unique(lags.begin(), lags.end()), lags.end());
  return lags;
}

// Gives `weights` a channel for each lag, and a tap for each output of a frame.
Tensor WithLagsAsChannels(const Tensor& weights, int axis,
                          const TransposedAxis& along,
                          const std::vector<int64_t>& lags) {
  Offsets offsets = OffsetsOf(weights.shape);
  const std::vector<int64_t> taps = std::exchange(offsets[axis], {});
  for (const int64_t lag : lags) {
    for (int64_t i = lag * along.stride; i < (lag + 1) * along.stride; ++i) {
      const bool is_tap = i % along.dilation == 0 && i <= along.reach();
      offsets[axis].push_back(is_tap ? taps[i / along.dilation] : kOutside);
    }
  }
  Tensor spread = Pick(weights, offsets);
  spread.shape[axis] = along.stride;
  spread.shape.insert(spread.shape.begin() + axis,
                      static_cast<int64_t>(lags.size()));
  std::vector<int> order = AxesFrom(0, spread.rank());
  std::rotate(order.begin() + 1, order.begin() + axis,
              order.begin() + axis + 1);
  spread = Transposed(spread, order);
  spread.shape[1] *= spread.shape[0];
  spread.shape.erase(spread.shape.begin());
  return spread;
}

// Along the time axis, a frame's outputs also have terms from earlier frames.
// This makes those further channels, which leaves taps that do not overlap.
// The time axis of `layer.x` is then that of the result.
absl::Status MoveTimeToChannels(Context& context, Layer& layer) {
  auto& [x, weights, options, front, back] = layer;
  if (!x.time || x.time->axis < 2) return absl::OkStatus();
  const int axis = x.time->axis;
  const int axes = x.rank() - 2;
  // Pads are the same for any input that is long enough.
  Shape shape = x.shape;
  shape[axis] = kMaxImportHistory;
  SM_ASSIGN_OR_RETURN(
      const TransposedAxis along,
      ResolveAxisOptions(shape, axis - 2, weights.shape[axis], options));
  // Beyond the outputs of its frames.
  const int64_t tail =
      along.cropped + along.outputs - along.inputs * along.stride;
  if (along.stride > 1 || along.taps > 1 || tail != 0 || along.cropped != 0)
    context.findings.follows_time = true;
  if (along.stride > 1) context.findings.waits = true;
  if (!options.output_shape.empty()) {
    RecordKeptState(context);
    return MixesSteps("it spreads its input along the time axis");
  }
  const std::vector<int64_t> lags = FindLags(along);
  const auto count = static_cast<int64_t>(lags.size());
  SM_RETURN_IF_ERROR(context.CheckSize({x.size(), count}));
  SM_RETURN_IF_ERROR(
      context.CheckSize({weights.size() / along.taps, count, along.stride}));
  SM_ASSIGN_OR_RETURN(const Tensor padded,
                      PadTime(context, x, lags.back(), 0, Elements(x.size())));
  SM_ASSIGN_OR_RETURN(const Tensor covered,
                      CoverWindows(context, padded, lags.back(), 1));
  Offsets offsets = OffsetsOf(covered.shape);
  std::vector<int64_t> earlier = lags;
  for (int64_t& lag : earlier) lag = offsets[axis][lags.back() - lag];
  offsets[axis].resize(x.frames());
  offsets.insert(offsets.begin() + 2, std::move(earlier));
  TimeAxis time = covered.time.value_or(TimeAxis{});
  for (int64_t* frames : {&time.before, &time.after, &time.cached})
    *frames *= along.stride;
  time.after += std::max<int64_t>(tail, 0);
  x = {x.shape, Pick(covered.elements(), offsets), time};
  x.shape[1] *= count;
  weights = WithLagsAsChannels(weights, axis, along, lags);

  front = along.cropped;
  back = std::max<int64_t>(-tail, 0);
  const auto set = [](Shape& list, int place, int64_t value) {
    if (!list.empty()) list[place] = value;
  };
  set(options.window.dilations, axis - 2, 1);
  set(options.window.pads, axis - 2, 0);
  set(options.window.pads, axes + axis - 2, 0);
  set(options.output_padding, axis - 2, 0);
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Tensor> ConvolveTransposed(
    Context& context, const Tensor& x, const Tensor& weights,
    const Tensor* bias, const TransposedConvOptions& options) {
  if (x.has_time_on(1))
    return NeedsOneFrame("its channel axis is the time axis");
  const int64_t groups = options.groups;
  if (weights.rank() < 3 || weights.rank() != x.rank() || weights.size() == 0 ||
      x.size() == 0 || groups < 1 || weights.shape[0] % groups != 0 ||
      weights.shape[0] != x.shape[1] ||
      (bias != nullptr && bias->size() != weights.shape[1] * groups)) {
    return Invalid("its weights, of shape ", ShapeName(weights.shape),
                   ", do not fit its bias or its input, of shape ",
                   ShapeName(x.shape));
  }
  SM_RETURN_IF_ERROR(CheckOptions(options, weights.rank() - 2));
  Layer layer{x, weights, options};
  SM_RETURN_IF_ERROR(MoveTimeToChannels(context, layer));
  SM_ASSIGN_OR_RETURN(const Tensor products,
                      MultiplyByTaps(context, layer.x, layer.weights, groups));
  SM_ASSIGN_OR_RETURN(Tensor y,
                      AddOverlaps(context, layer.x, products, layer.options));
  if (bias != nullptr) {
    Shape per_channel(y.rank() - 1, 1);
    per_channel[0] = y.shape[1];
    const Tensor offsets(per_channel, bias->elements());
    SM_ASSIGN_OR_RETURN(y, Combine(context, BinaryFunction::kAdd, y, offsets));
  }
  return TrimTime(context, y, layer.front, layer.back);
}

}  // namespace sparse_matmul::internal::importer
