#include "tools/import/front/layers/transposed_convolution.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "layers/model/ops/operations.h"
#include "numerics/platform/errors.h"
#include "numerics/platform/status_macros.h"
#include "tools/import/front/layers/broadcast.h"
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
    const Context& context, const Tensor& x, int axis, int64_t taps,
    const TransposedConvOptions& options) {
  const int axes = x.rank() - 2;
  const auto read = [](const Shape& list, int i, int64_t otherwise) {
    return list.empty() ? otherwise : list[i];
  };
  TransposedAxis along{x.shape[axis + 2], taps,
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
  if (x.has_time_on(axis + 2) &&
      (sized || along.stride != 1 || full != along.inputs ||
       along.outputs != full)) {
    RecordKeptState(context);
    return MixesSteps("it spreads its input along the time axis");
  }
  if (along.OverlapsNextFrame() && along.outputs <= along.stride) {
    RecordMissingHistory(context, x);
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

// Returns [batch, positions..., output channels, taps...].
absl::StatusOr<Tensor> MultiplyByTaps(const Context& context,
                                      const Tensor& input, const Tensor& w,
                                      int64_t groups) {
  const int64_t cols = w.shape[0] / groups;
  const int64_t rows = w.size() / w.shape[0];
  const Tensor matrix =
      Transposed({{groups, cols, rows}, w.elements()}, {0, 2, 1});

  const Tensor x = ChannelsLast(input);
  SM_ASSIGN_OR_RETURN(
      Elements products,
      context.emitter.Multiply(
          {groups, rows, cols, Floats(matrix.elements()), {}}, x.elements()));
  Shape shape = x.shape;
  shape.back() = groups * w.shape[1];
  shape.insert(shape.end(), w.shape.begin() + 2, w.shape.end());
  return Tensor(shape, std::move(products));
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
        ResolveAxisOptions(context, x, axis, products.shape[axes + axis + 2],
                           options));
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
};

// With a stride of 1 along the time axis, each tap there reads an earlier
// frame. This makes those frames further channels, which leaves a single tap.
absl::Status MoveTimeToChannels(Context& context, Layer& layer) {
  auto& [x, weights, options] = layer;
  if (!x.time || x.time->axis < 2) return absl::OkStatus();
  const int axis = x.time->axis;
  const int axes = x.rank() - 2;
  WindowOptions& window = options.window;
  const auto along = [&](const Shape& list, int64_t otherwise) {
    return list.empty() ? otherwise : list[axis - 2];
  };
  const int64_t taps = weights.shape[axis];
  const int64_t dilation = along(window.dilations, 1);
  if (taps == 1 || dilation < 1 || along(window.strides, 1) != 1 ||
      window.padding != Padding::kExplicit || !options.output_shape.empty()) {
    return absl::OkStatus();
  }
  const int64_t reach = (taps - 1) * dilation;
  SM_ASSIGN_OR_RETURN(const Tensor padded,
                      PadTime(context, x, reach, reach, Elements(x.size())));
  SM_ASSIGN_OR_RETURN(const Elements frames,
                      RecentFrames(context, padded, reach));
  Offsets offsets = OffsetsOf(x.shape);
  std::vector<int64_t> earlier = Steps(taps, dilation * x.size());
  std::reverse(earlier.begin(), earlier.end());
  offsets.insert(offsets.begin() + 2, std::move(earlier));
  x = {x.shape, Pick(frames, offsets), padded.time};
  x.shape[1] *= taps;
  TimeAxis time = padded.time.value_or(TimeAxis{});
  time.before -= reach;
  window.pads.resize(size_t{2} * axes);
  time.before -= std::exchange(window.pads[axis - 2], 0);
  time.after -= std::exchange(window.pads[axes + axis - 2], 0);
  if (time.after < 0)
    return MixesSteps("it picks particular steps of the time axis");
  x.time = time;

  std::vector<int> order = AxesFrom(0, weights.rank());
  std::rotate(order.begin() + 1, order.begin() + axis,
              order.begin() + axis + 1);
  weights = {weights.shape, Transposed(weights, order).elements()};
  weights.shape[0] *= taps;
  weights.shape[axis] = 1;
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
  return y;
}

}  // namespace sparse_matmul::internal::importer
