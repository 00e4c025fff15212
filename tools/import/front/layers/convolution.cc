#include "tools/import/front/layers/convolution.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <numeric>
#include <optional>
#include <utility>
#include <vector>

#include "layers/limits.h"
#include "numerics/platform/errors.h"
#include "numerics/platform/status_macros.h"
#include "tools/import/front/emitter.h"
#include "tools/import/front/layers/broadcast.h"
#include "tools/import/front/time/frames.h"
#include "tools/import/front/time/time_axis.h"
#include "tools/import/front/time/traced_length.h"
#include "tools/import/front/weights.h"

namespace sparse_matmul::internal::importer {
namespace {

// How windows move along one spatial axis.
struct WindowAxis {
  int64_t taps = 1;
  int64_t stride = 1;
  int64_t dilation = 1;
  int64_t before = 0;  // Padding.
  int64_t after = 0;

  // From the first tap to the last.
  int64_t reach() const { return (taps - 1) * dilation; }
};

struct Windows {
  // [batch, positions..., groups, taps..., a group's channels]
  Elements elements;
  Shape positions;               // [batch, positions...]
  std::optional<TimeAxis> time;  // As an axis of `positions`.
  // The order of the axes of the taps. That along which the windows move comes
  // first, so that the end of one window is the start of the next.
  std::vector<int> tap_order = {};
};

// Along the time axis, that of a sequence of many steps.
int64_t LengthOf(const Tensor& x, int axis) {
  return x.has_time_on(axis) ? x.frames() * 2 * kMaxImportHistory +
                                   x.time.value_or(TimeAxis{}).extra()
                             : x.shape[axis];
}

absl::StatusOr<std::vector<WindowAxis>> ResolveWindow(
    const Tensor& x, const Shape& kernel, const WindowOptions& options) {
  const Shape& shape = x.shape;
  const size_t axes = kernel.size();
  if (axes == 0 || shape.size() != axes + 2) {
    return Invalid("its kernel does not fit an input of shape ",
                   ShapeName(shape));
  }
  const auto list = [](const Shape& given, size_t size, int64_t otherwise) {
    return given.empty() ? Shape(size, otherwise) : given;
  };
  const Shape strides = list(options.strides, axes, 1);
  const Shape dilations = list(options.dilations, axes, 1);
  const Shape pads = list(options.pads, 2 * axes, 0);
  if (strides.size() != axes || dilations.size() != axes ||
      pads.size() != 2 * axes) {
    return Invalid("its strides, dilations or pads do not fit its kernel");
  }
  const Padding mode = options.padding;
  std::vector<WindowAxis> window;
  for (size_t i = 0; i < axes; ++i) {
    WindowAxis along{kernel[i], strides[i], dilations[i], pads[i],
                     pads[axes + i]};
    if (std::min({along.taps, along.stride, along.dilation}) < 1 ||
        std::min(along.before, along.after) < 0) {
      return Invalid("a kernel size, stride, dilation or pad is out of range");
    }
    if (mode == Padding::kValid) {
      along.before = along.after = 0;
    } else if (mode != Padding::kExplicit) {
      const int64_t total = std::max<int64_t>(
          along.reach() -
              (LengthOf(x, static_cast<int>(i) + 2) - 1) % along.stride,
          0);
      along.before = (total + (mode == Padding::kSameLower ? 1 : 0)) / 2;
      along.after = total - along.before;
    }
    window.push_back(along);
  }
  return window;
}

Tensor AtPositions(const Windows& windows, Elements elements) {
  Shape shape = windows.positions;
  shape.push_back(static_cast<int64_t>(elements.size()) / Count(shape));
  std::vector<int> order(shape.size());
  std::iota(order.begin(), order.end(), 0);
  std::rotate(order.begin() + 1, order.end() - 1, order.end());
  return Transposed({shape, std::move(elements), windows.time}, order);
}

// Replaces the time axis of `x` with the frames that this step's windows cover,
// which leaves no padding along it.
absl::StatusOr<Tensor> UnrollTime(Context& context, const Tensor& x,
                                  Element fill, WindowAxis& along) {
  SM_ASSIGN_OR_RETURN(
      const Tensor padded,
      PadTime(context, x, std::exchange(along.before, 0),
              std::exchange(along.after, 0), Elements(x.size(), fill)));
  return CoverWindows(context, padded, along.reach(), along.stride);
}

// Whether one window covers copies of a single computed frame, and no more.
bool CoversCopiesOfFrame(const Tensor& x, int axis, const WindowAxis& along) {
  if (along.before + along.after > 0 || x.shape[axis] != along.reach() + 1)
    return false;
  Offsets first = OffsetsOf(x.shape);
  first[axis] = Steps(x.shape[axis], 0);
  return !x.is_constant() && Pick(x.elements(), first) == x.elements();
}

// Whether `x` has just one computed frame or hop along `axis`, and the first
// window that reaches it ends there, as in a causal layer that is given one.
bool EndsOnOnlyFrame(const Tensor& x, int axis, const WindowAxis& along) {
  if (along.reach() == 0 || x.has_time_on(axis)) return false;
  if (CoversCopiesOfFrame(x, axis, along)) return true;
  const int64_t stride = Strides(x.shape)[axis];
  int64_t first = x.shape[axis];
  int64_t last = -1;
  for (int64_t i = 0; i < x.size(); ++i) {
    if (x.elements()[i].is_constant()) continue;
    first = std::min(first, i / stride % x.shape[axis]);
    last = std::max(last, i / stride % x.shape[axis]);
  }
  if (first == last) return along.before + last >= along.reach();
  // One window, on one hop of samples with padding only ahead of it.
  return last == x.shape[axis] - 1 && along.after == 0 &&
         along.before + first > 0 && last - first < along.stride &&
         along.before + last == along.reach();
}

absl::StatusOr<Windows> GatherWindows(Context& context, const Tensor& input,
                                      std::vector<WindowAxis> window,
                                      int64_t groups, Element fill) {
  if (input.size() == 0) return Invalid("its input is empty");
  Tensor x = input;
  for (int axis = 2; axis < x.rank(); ++axis) {
    if (!EndsOnOnlyFrame(x, axis, window[axis - 2])) continue;
    x = AssumeTimeOn(x, axis);
    if (!x.has_time_on(axis)) RecordMissingHistory(context, x);
  }
  x = ChannelsLast(x);
  if (x.time && x.time->axis > 0) {
    SM_ASSIGN_OR_RETURN(x,
                        UnrollTime(context, x, fill, window[x.time->axis - 1]));
  }
  Windows windows{{}, {x.shape[0]}, x.time};
  Shape padded = x.shape;
  for (size_t i = 0; i < window.size(); ++i) {
    padded[i + 1] += window[i].before + window[i].after;
    if (padded[i + 1] <= window[i].reach()) {
      return Invalid("its kernel is longer than its input, of shape ",
                     ShapeName(input.shape));
    }
    windows.positions.push_back(
        (padded[i + 1] - window[i].reach() - 1) / window[i].stride + 1);
  }
  SM_RETURN_IF_ERROR(context.CheckSize(padded));
  const Shape strides = Strides(padded);
  const int64_t channels = x.shape.back() / groups;
  Offsets padding = OffsetsOf(x.shape);
  Offsets offsets = {Steps(x.shape[0], strides[0])};
  Shape kernel;
  for (size_t i = 0; i < window.size(); ++i) {
    const WindowAxis& along = window[i];
    padding[i + 1].insert(padding[i + 1].begin(), along.before, kOutside);
    padding[i + 1].resize(padded[i + 1], kOutside);
    offsets.push_back(
        Steps(windows.positions[i + 1], along.stride * strides[i + 1]));
    kernel.push_back(along.taps);
  }
  SM_RETURN_IF_ERROR(context.CheckSize(
      {Count(windows.positions), x.shape.back(), Count(kernel)}));
  offsets.push_back(Steps(groups, channels));
  std::vector<int>& order = windows.tap_order;
  order = AxesFrom(0, static_cast<int>(window.size()));
  auto moving = order.end() - 1;
  while (moving != order.begin() && windows.positions[*moving + 1] == 1)
    --moving;
  std::rotate(order.begin(), moving, moving + 1);
  for (const int i : order)
    offsets.push_back(Steps(kernel[i], window[i].dilation * strides[i + 1]));
  offsets.push_back(Steps(channels, 1));
  windows.elements = Pick(Pick(x.elements(), padding, fill), offsets);
  return windows;
}

// The further padding that a last window takes, if that starts in the input.
int64_t Overhang(const WindowAxis& along, int64_t size) {
  const int64_t room = along.before + size + along.after - along.reach() - 1;
  const int64_t more = ((-room) % along.stride + along.stride) % along.stride;
  return room + more < along.before + size ? more : 0;
}

// For each window, what turns the mean of its taps into that of those that
// count.
Elements CorrectMeans(const WindowAxis& along, int64_t size, int64_t windows,
                      bool counts_padding) {
  const int64_t begin = counts_padding ? 0 : along.before;
  const int64_t end = along.before + size + (counts_padding ? along.after : 0);
  Elements factors;
  for (int64_t window = 0; window < windows; ++window) {
    int count = 0;
    for (int64_t tap = 0; tap < along.taps; ++tap) {
      const int64_t at = window * along.stride + tap * along.dilation;
      if (at >= begin && at < end) ++count;
    }
    factors.push_back(
        Element::Number(static_cast<double>(along.taps) / std::max(count, 1)));
  }
  return factors;
}

constexpr const char* kTimeAsChannels = "its channel axis is the time axis";

// Axis `second` comes after the batch, and the others follow in a circle.
Tensor Rotated(const Tensor& x, int second) {
  std::vector<int> order = AxesFrom(0, x.rank());
  std::rotate(order.begin() + 1, order.begin() + second, order.end());
  Tensor moved = Transposed(x, order);
  if (x.pad_frame)
    moved.pad_frame = Transposed({x.shape, *x.pad_frame}, order).data;
  return moved;
}

}  // namespace

Tensor ChannelsLast(const Tensor& x) { return Rotated(x, 2); }
Tensor ChannelsFirst(const Tensor& x) { return Rotated(x, x.rank() - 1); }

absl::StatusOr<Tensor> Convolve(Context& context, const Tensor& x,
                                const Tensor& weights, const Tensor* bias,
                                const ConvOptions& options) {
  const int64_t groups = options.groups;
  if (weights.rank() < 3 || weights.rank() != x.rank() || weights.size() == 0 ||
      groups < 1 || weights.shape[0] % groups != 0 ||
      weights.shape[1] * groups != x.shape[1] ||
      (bias != nullptr && bias->size() != weights.shape[0])) {
    return Invalid("its weights, of shape ", ShapeName(weights.shape),
                   ", do not fit its bias or its input, of shape ",
                   ShapeName(x.shape));
  }
  const Shape kernel(weights.shape.begin() + 2, weights.shape.end());
  SM_ASSIGN_OR_RETURN(const auto window,
                      ResolveWindow(x, kernel, options.window));
  // The weights fix the number of channels.
  if (x.has_time_on(1)) return NeedsOneFrame(kTimeAsChannels);
  // With one channel a group, a matrix would be nearly all zeros.
  const bool depthwise =
      groups > 1 && weights.shape[0] == groups && weights.shape[1] == 1;
  SM_ASSIGN_OR_RETURN(
      const Windows windows,
      GatherWindows(context, x, window, depthwise ? 1 : groups, Element()));
  std::vector<int> order = {depthwise ? 1 : 0};
  for (const int axis : windows.tap_order) order.push_back(axis + 2);
  order.push_back(depthwise ? 0 : 1);
  std::vector<float> values = Floats(Transposed(weights, order).elements());
  std::vector<float> offsets(weights.shape[0]);
  if (bias != nullptr) offsets = Floats(bias->elements());
  Emitter& e = context.emitter;
  SM_ASSIGN_OR_RETURN(
      Elements y,
      depthwise
          ? e.Filter({std::move(values), std::move(offsets)}, windows.elements)
          : e.Multiply({groups, weights.shape[0] / groups,
                        weights.size() / weights.shape[0], std::move(values),
                        std::move(offsets)},
                       windows.elements));
  return AtPositions(windows, std::move(y));
}

absl::StatusOr<Tensor> Pool(Context& context, const Tensor& x,
                            const PoolOptions& options) {
  SM_ASSIGN_OR_RETURN(const auto given,
                      ResolveWindow(x, options.kernel, options.window));
  if (x.has_time_on(1)) return LosesTime(kTimeAsChannels);
  const bool is_max = options.function == Reduction::kMaximum;
  std::vector<WindowAxis> window = given;
  for (int i = 0; i < x.rank() - 2; ++i) {
    WindowAxis& along = window[i];
    if (options.rounds_up) along.after += Overhang(along, LengthOf(x, i + 2));
    if (x.has_time_on(i + 2) && !is_max && !options.counts_padding &&
        given[i].before + given[i].after > 0) {
      return MixesSteps("along the time axis, a mean must count its padding");
    }
  }
  const int64_t channels = x.shape[1];
  const Element fill =
      Element::Number(is_max ? std::numeric_limits<float>::lowest() : 0);
  SM_ASSIGN_OR_RETURN(const Windows windows,
                      GatherWindows(context, x, window, channels, fill));
  Tensor y = AtPositions(
      windows, context.emitter.Reduce(options.function, windows.elements,
                                      Count(windows.positions) * channels));
  for (int axis = 2; axis < x.rank() && !is_max; ++axis) {
    if (x.has_time_on(axis)) continue;
    Shape shape(x.rank() - axis, 1);
    shape[0] = y.shape[axis];
    const Tensor factors(shape, CorrectMeans(given[axis - 2], x.shape[axis],
                                             shape[0], options.counts_padding));
    SM_ASSIGN_OR_RETURN(
        y, Combine(context, BinaryFunction::kMultiply, y, factors));
  }
  return y;
}

}  // namespace sparse_matmul::internal::importer
