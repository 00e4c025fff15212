// Convolution and pooling: windows are gathered, then multiplied or reduced.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <numeric>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "numerics/platform/errors.h"
#include "numerics/platform/status_macros.h"
#include "tools/import/onnx/operators.h"
#include "tools/import/onnx/time_axis.h"
#include "tools/import/onnx/traced_length.h"

namespace sparse_matmul::internal::onnx_import {
namespace {

// How windows move along one spatial axis.
struct Slide {
  int64_t taps = 1;
  int64_t stride = 1;
  int64_t dilation = 1;
  int64_t before = 0;  // Padding.
  int64_t after = 0;

  // From the first tap to the last.
  int64_t reach() const { return (taps - 1) * dilation; }
};

struct Windows {
  Elements elements;  // [batch, positions..., groups, taps, a group's channels]
  Shape positions;    // [batch, positions...]
  std::optional<TimeAxis> time;  // As an axis of `positions`.
};

absl::Status CheckKernel(const Shape& kernel) {
  const auto axes = std::count_if(kernel.begin(), kernel.end(),
                                  [](int64_t taps) { return taps > 1; });
  if (axes <= 1) return absl::OkStatus();
  return Invalid("its ", ShapeName(kernel), " kernel is ", axes,
                 "-D, and only 1-D kernels are supported");
}

absl::Status CheckWindows(const FileNode& node, const KnownInputs& inputs) {
  const std::string mode = node.String("auto_pad", "NOTSET");
  if (mode != "NOTSET" && mode != "VALID" && mode != "SAME_UPPER" &&
      mode != "SAME_LOWER") {
    return Invalid(Describe("auto_pad", mode), " is unknown");
  }
  if (node.Integer("ceil_mode", 0) != 0) {
    return Invalid("ceil_mode is not supported");
  }
  if (inputs.size() > 1 && inputs[1] != nullptr && inputs[1]->rank() > 2) {
    return CheckKernel({inputs[1]->shape.begin() + 2, inputs[1]->shape.end()});
  }
  return CheckKernel(node.Integers("kernel_shape"));
}

absl::StatusOr<std::vector<Slide>> ReadSlides(const Call& call,
                                              const Shape& kernel) {
  const Shape& shape = call.input(0).shape;
  const size_t axes = kernel.size();
  if (axes == 0 || shape.size() != axes + 2) {
    return Invalid("its kernel does not fit an input of shape ",
                   ShapeName(call.input(0).shape));
  }
  const auto list = [&](const char* name, size_t size, int64_t otherwise) {
    const Shape given = call.node.Integers(name);
    return given.empty() ? Shape(size, otherwise) : given;
  };
  const Shape strides = list("strides", axes, 1);
  const Shape dilations = list("dilations", axes, 1);
  const Shape pads = list("pads", 2 * axes, 0);
  if (strides.size() != axes || dilations.size() != axes ||
      pads.size() != 2 * axes) {
    return Invalid("its strides, dilations or pads do not fit its kernel");
  }
  const std::string mode = call.node.String("auto_pad", "NOTSET");
  std::vector<Slide> slides;
  for (size_t i = 0; i < axes; ++i) {
    Slide slide{kernel[i], strides[i], dilations[i], pads[i], pads[axes + i]};
    if (std::min({slide.taps, slide.stride, slide.dilation}) < 1 ||
        std::min(slide.before, slide.after) < 0) {
      return Invalid("a kernel size, stride, dilation or pad is out of range");
    }
    if (mode == "VALID") {
      slide.before = slide.after = 0;
    } else if (mode != "NOTSET") {
      const int64_t total = std::max<int64_t>(
          slide.reach() - (shape[i + 2] - 1) % slide.stride, 0);
      slide.before = (total + (mode == "SAME_LOWER" ? 1 : 0)) / 2;
      slide.after = total - slide.before;
    }
    slides.push_back(slide);
  }
  return slides;
}

// Moves the channel axis to the end, which is where a Linear leaves it.
Tensor ChannelsLast(const Tensor& x) {
  std::vector<int> order(x.rank());
  std::iota(order.begin(), order.end(), 0);
  std::rotate(order.begin() + 1, order.begin() + 2, order.end());
  Tensor moved = Transposed(x, order);
  if (x.lead) moved.lead = Transposed({x.shape, *x.lead}, order).data;
  return moved;
}

absl::Status YieldChannelsFirst(Call& call, const Windows& windows,
                                Elements elements) {
  Shape shape = windows.positions;
  shape.push_back(static_cast<int64_t>(elements.size()) / Count(shape));
  std::vector<int> order(shape.size());
  std::iota(order.begin(), order.end(), 0);
  std::rotate(order.begin() + 1, order.end() - 1, order.end());
  return call.Yield(
      Transposed({shape, std::move(elements), windows.time}, order));
}

// Replaces the time axis of `x` with the frames that this step's window covers,
// which leaves one position and no padding along it.
absl::StatusOr<Tensor> UnrollTime(Call& call, const Tensor& x, Element fill,
                                  Slide& slide, Windows& windows) {
  const TimeAxis given = x.time.value_or(TimeAxis{});
  SM_ASSIGN_OR_RETURN(
      const Tensor padded,
      PadTime(call, x, slide.before, slide.after, Elements(x.size(), fill)));
  SM_ASSIGN_OR_RETURN(const Elements frames,
                      RecentFrames(call, padded, slide.reach()));
  TimeAxis time = padded.time.value_or(given);
  time.before -= slide.reach();
  if (slide.stride != 1) {
    Remember(call);
    call.refusal = MixesSteps("it is strided along the time axis");
  } else if (time.after > 0 &&
             time.before < std::min<int64_t>(given.before, 0)) {
    call.refusal = NeedsFuture();
  }
  windows.time = call.refusal.ok() ? time : TimeAxis{time.axis};
  slide.before = slide.after = 0;
  Offsets offsets = OffsetsOf(x.shape);
  offsets[time.axis] = Steps(slide.reach() + 1, x.size());
  return Pick(Tensor({}, frames), offsets);
}

// Whether `x` has just one computed frame along `axis`, and the first window
// that reaches it ends there, as in a causal layer that is given one frame.
bool EndsOnOnlyFrame(const Tensor& x, int axis, const Slide& slide) {
  if (slide.reach() == 0 || x.has_time_on(axis)) return false;
  const int64_t stride = Strides(x.shape)[axis];
  std::optional<int64_t> frame;
  for (int64_t i = 0; i < x.size(); ++i) {
    if (x.elements()[i].is_constant()) continue;
    const int64_t index = i / stride % x.shape[axis];
    if (frame.value_or(index) != index) return false;
    frame = index;
  }
  return frame && slide.before + *frame >= slide.reach();
}

absl::StatusOr<Windows> GatherWindows(Call& call, std::vector<Slide> slides,
                                      int64_t groups, Element fill) {
  if (call.input(0).has_time_on(1)) {
    // Weights fix the number of channels, but a pool has none.
    constexpr const char* kCause = "its channel axis is the time axis";
    return call.has(1) ? NeedsOneFrame(kCause) : LosesTime(kCause);
  }
  if (call.input(0).size() == 0) return Invalid("its input is empty");
  Tensor x = call.input(0);
  for (int axis = 2; axis < x.rank(); ++axis) {
    if (!EndsOnOnlyFrame(x, axis, slides[axis - 2])) continue;
    x = Placed(x, axis);
    if (!x.has_time_on(axis)) Forget(call, x);
  }
  x = ChannelsLast(x);
  Windows windows{{}, {x.shape[0]}, x.time};
  if (x.time && x.time->axis > 0) {
    SM_ASSIGN_OR_RETURN(
        x, UnrollTime(call, x, fill, slides[x.time->axis - 1], windows));
  }
  Shape padded = x.shape;
  for (size_t i = 0; i < slides.size(); ++i) {
    padded[i + 1] += slides[i].before + slides[i].after;
    if (padded[i + 1] <= slides[i].reach()) {
      return Invalid("its kernel is longer than its input, of shape ",
                     ShapeName(call.input(0).shape));
    }
    windows.positions.push_back(
        (padded[i + 1] - slides[i].reach() - 1) / slides[i].stride + 1);
  }
  SM_RETURN_IF_ERROR(call.CheckSize(padded));
  const Shape strides = Strides(padded);
  const int64_t channels = x.shape.back() / groups;
  Offsets padding = OffsetsOf(x.shape);
  Offsets offsets = {Steps(x.shape[0], strides[0])};
  std::vector<int64_t> taps = {0};
  for (size_t i = 0; i < slides.size(); ++i) {
    const Slide& slide = slides[i];
    padding[i + 1].insert(padding[i + 1].begin(), slide.before, kOutside);
    padding[i + 1].resize(padded[i + 1], kOutside);
    offsets.push_back(
        Steps(windows.positions[i + 1], slide.stride * strides[i + 1]));
    if (slide.taps > 1)
      taps = Steps(slide.taps, slide.dilation * strides[i + 1]);
  }
  SM_RETURN_IF_ERROR(call.CheckSize({Count(windows.positions), x.shape.back(),
                                     static_cast<int64_t>(taps.size())}));
  offsets.insert(offsets.end(),
                 {Steps(groups, channels), taps, Steps(channels, 1)});
  windows.elements = Pick(Pick(x.elements(), padding, fill), offsets);
  return windows;
}

// With one channel a group, a matrix would be nearly all zeros.
absl::StatusOr<Elements> MultiplyDepthwise(Emitter& emitter,
                                           const Weights& weights,
                                           const Elements& windows) {
  const int64_t taps = weights.cols;
  const int64_t size = static_cast<int64_t>(windows.size()) / taps;
  Elements sum(size);
  Elements factors(size);
  Elements inputs(size);
  for (int64_t i = 0; i < size && !weights.bias.empty(); ++i) {
    sum[i] = Element::Number(weights.bias[i % weights.groups]);
  }
  for (int64_t tap = 0; tap < taps; ++tap) {
    SM_RETURN_IF_ERROR(emitter.CheckLimits());
    for (int64_t i = 0; i < size; ++i) {
      inputs[i] = windows[i * taps + tap];
      factors[i] =
          Element::Number(weights.values[i % weights.groups * taps + tap]);
    }
    sum = emitter.Apply(
        BinaryFunction::kAdd,
        emitter.Apply(BinaryFunction::kMultiply, inputs, factors), sum);
  }
  return sum;
}

absl::Status RunConv(Call& call) {
  SM_RETURN_IF_ERROR(call.RequireConstant(1));
  SM_RETURN_IF_ERROR(call.RequireConstant(2));
  const Tensor& x = call.input(0);
  const Tensor& w = call.input(1);
  const int64_t groups = call.node.Integer("group", 1);
  if (w.rank() < 3 || w.rank() != x.rank() || w.size() == 0 || groups < 1 ||
      w.shape[0] % groups != 0 || w.shape[1] * groups != x.shape[1] ||
      (call.has(2) && call.input(2).size() != w.shape[0])) {
    return Invalid("its weights, of shape ", ShapeName(w.shape),
                   ", do not fit its bias or its input, of shape ",
                   ShapeName(x.shape));
  }
  const Shape kernel(w.shape.begin() + 2, w.shape.end());
  if (call.node.Has("kernel_shape") &&
      call.node.Integers("kernel_shape") != kernel) {
    return Invalid("its kernel_shape is not that of its weights");
  }
  SM_ASSIGN_OR_RETURN(const auto slides, ReadSlides(call, kernel));
  SM_ASSIGN_OR_RETURN(const Windows windows,
                      GatherWindows(call, slides, groups, Element()));
  Weights weights{groups,
                  w.shape[0] / groups,
                  w.size() / w.shape[0],
                  Floats(ChannelsLast(w).elements()),
                  {}};
  if (call.has(2)) weights.bias = Floats(call.input(2).elements());
  const bool depthwise = groups > 1 && weights.rows == 1 && w.shape[1] == 1;
  SM_ASSIGN_OR_RETURN(
      Elements y,
      depthwise ? MultiplyDepthwise(call.emitter, weights, windows.elements)
                : call.emitter.Multiply(weights, windows.elements));
  return YieldChannelsFirst(call, windows, std::move(y));
}

template <Reduction kFunction>
absl::Status RunPool(Call& call) {
  SM_ASSIGN_OR_RETURN(const auto slides,
                      ReadSlides(call, call.node.Integers("kernel_shape")));
  const bool is_max = kFunction == Reduction::kMaximum;
  for (const Slide& slide : slides) {
    if (!is_max && slide.before + slide.after > 0 &&
        call.node.Integer("count_include_pad", 0) == 0) {
      return Invalid("padding is only supported with count_include_pad");
    }
  }
  const int64_t channels = call.input(0).shape[1];
  const Element fill =
      Element::Number(is_max ? std::numeric_limits<float>::lowest() : 0);
  SM_ASSIGN_OR_RETURN(const Windows windows,
                      GatherWindows(call, slides, channels, fill));
  return YieldChannelsFirst(
      call, windows,
      call.emitter.Reduce(kFunction, windows.elements,
                          Count(windows.positions) * channels));
}

}  // namespace

std::vector<Operator> ConvolutionOperators() {
  return {
      {"Conv", RunConv, 2, 3,
       "auto_pad dilations group kernel_shape pads strides", Operator::kNone,
       CheckWindows},
      {"AveragePool", RunPool<Reduction::kMean>, 1, 1,
       "auto_pad ceil_mode count_include_pad dilations kernel_shape pads "
       "strides",
       Operator::kNone, CheckWindows},
      {"MaxPool", RunPool<Reduction::kMaximum>, 1, 1,
       "auto_pad ceil_mode dilations kernel_shape pads storage_order strides",
       Operator::kNone, CheckWindows},
  };
}

}  // namespace sparse_matmul::internal::onnx_import
