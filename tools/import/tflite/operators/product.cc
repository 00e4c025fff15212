// Matrix products, and the operators that move a window over an image.

#include "tools/import/front/layers/product.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

#include "numerics/platform/errors.h"
#include "numerics/platform/status_macros.h"
#include "tools/import/front/layers/broadcast.h"
#include "tools/import/front/layers/convolution.h"
#include "tools/import/front/layers/reshaping.h"
#include "tools/import/front/layers/resize.h"
#include "tools/import/front/layers/transposed_convolution.h"
#include "tools/import/tflite/call.h"

namespace sparse_matmul::internal::importer::tflite_reader {
namespace {

// A quantised layer takes its weights and bias for what their scales say.
absl::Status CheckScales(const Call& call, size_t data, size_t weights,
                         size_t bias) {
  if (call.input(weights).integral ||
      (call.has(bias) && call.input(bias).integral))
    return Invalid("its weights or bias are integers without a scale");
  if (call.declared(weights).type == schema::Type::Uint8 &&
      !call.declared(data).is_quantised)
    return Invalid(
        "it has uint8 weights for float inputs. Convert the model again with "
        "TensorFlow 1.14 or later");
  return absl::OkStatus();
}

absl::Status RunFullyConnected(Call& call) {
  const auto& options = OrDefault(call.table().options_as_Dense());
  SM_RETURN_IF_ERROR(CheckScales(call, 0, 1, 2));
  const Tensor& weights = call.input(1);
  if (options.is_shuffled() || weights.rank() != 2 || weights.size() == 0)
    return Invalid("its weights are no plain matrix");
  Tensor y = call.input(0);
  if (!options.keeps_axes() &&
      (y.rank() != 2 || y.shape[1] != weights.shape[1])) {
    SM_ASSIGN_OR_RETURN(
        y, Reshape(call.context, y,
                   {Element::Integer(-1), Element::Integer(weights.shape[1])}));
  }
  SM_ASSIGN_OR_RETURN(
      y, MultiplyMatrices(call.context, y, Transposed(weights, {1, 0})));
  if (call.has(2) && call.input(2).size() > 0) {
    SM_ASSIGN_OR_RETURN(
        y, Combine(call.context, BinaryFunction::kAdd, y, call.input(2)));
  }
  return call.Yield(std::move(y), options.function());
}

absl::Status RunBatchMatMul(Call& call) {
  const auto& flags = OrDefault(call.table().options_as_MatMul());
  const auto operand = [&](size_t i, bool transposed) {
    const Tensor& x = call.input(i);
    std::vector<int> order = AxesFrom(0, x.rank());
    if (transposed && x.rank() > 1)
      std::swap(order.back(), order[order.size() - 2]);
    return Transposed(x, order);
  };
  return call.Yield(MultiplyMatrices(call.context, operand(0, flags.first()),
                                     operand(1, flags.second())));
}

// From [batch, height, width, channels] to the front end's order.
absl::StatusOr<Tensor> AsImage(const Tensor& x) {
  if (x.rank() != 4)
    return Invalid("shape ", ShapeName(x.shape), " does not have four axes");
  return ChannelsFirst(x);
}

template <typename Options>
WindowOptions WindowOf(const Options& options) {
  return {{options.stride_h(), options.stride_w()},
          {},
          {},
          options.padding() == schema::Padding::Same ? Padding::kSameUpper
                                                     : Padding::kValid};
}

absl::Status RequireConstants(const Call& call, size_t weights, size_t bias) {
  SM_RETURN_IF_ERROR(call.List(weights).status());
  if (call.input(weights).rank() != 4 || call.input(weights).size() == 0)
    return Invalid("its weights do not have four axes");
  return call.has(bias) ? call.List(bias).status() : absl::OkStatus();
}

// `order` makes the weights [outputs, a group's inputs, height, width].
template <typename Options>
absl::Status YieldConvolution(Call& call, const Options& options,
                              const std::vector<int>& order) {
  SM_RETURN_IF_ERROR(CheckScales(call, 0, 1, 2));
  SM_RETURN_IF_ERROR(RequireConstants(call, 1, 2));
  SM_ASSIGN_OR_RETURN(const Tensor x, AsImage(call.input(0)));
  const Tensor weights = Transposed(call.input(1), order);
  ConvOptions conv{WindowOf(options), x.shape[1] / weights.shape[1]};
  conv.window.dilations = {options.dilation_h(), options.dilation_w()};
  SM_ASSIGN_OR_RETURN(const Tensor y, Convolve(call.context, x, weights,
                                               call.optional(2), conv));
  return call.Yield(ChannelsLast(y), options.function());
}

absl::Status RunConv(Call& call) {
  return YieldConvolution(call, OrDefault(call.table().options_as_Conv()),
                          {0, 3, 1, 2});
}

absl::Status RunDepthwise(Call& call) {
  return YieldConvolution(call, OrDefault(call.table().options_as_Depthwise()),
                          {3, 0, 1, 2});
}

// Its inputs are the shape of its result, the weights, the data and a bias.
absl::Status RunTransposedConv(Call& call) {
  const auto& given = OrDefault(call.table().options_as_TransposedConv());
  SM_RETURN_IF_ERROR(CheckScales(call, 2, 1, 3));
  SM_RETURN_IF_ERROR(RequireConstants(call, 1, 3));
  SM_ASSIGN_OR_RETURN(const Elements sizes, call.List(0));
  SM_ASSIGN_OR_RETURN(const Tensor x, AsImage(call.input(2)));
  const Tensor weights = Transposed(call.input(1), {3, 0, 1, 2});
  const bool same = given.padding() == schema::Padding::Same;
  TransposedConvOptions options;
  options.window.strides = WindowOf(given).strides;
  options.window.pads.resize(4);
  options.output_padding.resize(2);
  for (const int i : {0, 1}) {
    const int64_t stride = options.window.strides[i];
    const int64_t taps = weights.shape[i + 2];
    if (sizes.size() != 4 || stride < 1)
      return Invalid("its shape or strides are out of range");
    const int64_t full = (x.shape[i + 2] - 1) * stride + taps;
    int64_t size = x.shape[i + 2] * stride +
                   (same ? 0 : std::max<int64_t>(taps - stride, 0));
    if (!x.has_time_on(i + 2)) size = sizes[i + 1].integer();
    // It is cropped as the forward convolution would be padded.
    const int64_t padding = (size - 1) / stride * stride + taps - size;
    const int64_t front = same ? std::max<int64_t>(padding, 0) / 2 : 0;
    options.window.pads[i] = front;
    options.window.pads[i + 2] = std::max<int64_t>(full - front - size, 0);
    options.output_padding[i] = std::max<int64_t>(size + front - full, 0);
  }
  SM_ASSIGN_OR_RETURN(
      const Tensor y,
      ConvolveTransposed(call.context, x, weights, call.optional(3), options));
  return call.Yield(ChannelsLast(y), given.function());
}

template <Reduction kFunction>
absl::Status RunPool(Call& call) {
  const auto& given = OrDefault(call.table().options_as_Pool());
  SM_ASSIGN_OR_RETURN(const Tensor x, AsImage(call.input(0)));
  SM_ASSIGN_OR_RETURN(
      const Tensor y,
      Pool(call.context, x,
           {kFunction, {given.height(), given.width()}, WindowOf(given)}));
  return call.Yield(ChannelsLast(y), given.function());
}

absl::Status YieldResized(Call& call, bool linear, bool aligns_corners,
                          bool half_pixel) {
  using Coordinates = ResizeOptions::Coordinates;
  using Rounding = ResizeOptions::Rounding;
  ResizeOptions options;
  options.linear = linear;
  options.coordinates = aligns_corners ? Coordinates::kAlignCorners
                        : half_pixel   ? Coordinates::kHalfPixel
                                       : Coordinates::kAsymmetric;
  options.rounding =
      aligns_corners || half_pixel ? Rounding::kHalfUp : Rounding::kDown;
  options.axes = {1, 2};
  SM_ASSIGN_OR_RETURN(options.sizes, call.List(1));
  if (call.input(0).rank() != 4)
    return Invalid("its input does not have four axes");
  return call.Yield(Resize(call.context, call.input(0), options));
}

absl::Status RunBilinear(Call& call) {
  const auto& given = OrDefault(call.table().options_as_Bilinear());
  return YieldResized(call, /*linear=*/true, given.aligns_corners(),
                      given.half_pixel());
}

absl::Status RunNearest(Call& call) {
  const auto& flags = OrDefault(call.table().options_as_Nearest());
  return YieldResized(call, /*linear=*/false, flags.first(), flags.second());
}

}  // namespace

std::vector<Operator> ProductOperators() {
  return {
      {9, "FULLY_CONNECTED", RunFullyConnected, 2},
      {126, "BATCH_MATMUL", RunBatchMatMul, 2},
      {3, "CONV_2D", RunConv, 2},
      {4, "DEPTHWISE_CONV_2D", RunDepthwise, 2},
      {67, "TRANSPOSE_CONV", RunTransposedConv, 3},
      {1, "AVERAGE_POOL_2D", RunPool<Reduction::kMean>},
      {17, "MAX_POOL_2D", RunPool<Reduction::kMaximum>},
      {23, "RESIZE_BILINEAR", RunBilinear, 2},
      {97, "RESIZE_NEAREST_NEIGHBOR", RunNearest, 2},
  };
}

}  // namespace sparse_matmul::internal::importer::tflite_reader
