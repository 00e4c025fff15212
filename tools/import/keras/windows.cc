// Convolutions, pools, and what else works along the positions of a signal or
// an image. Channels come last.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/match.h"
#include "numerics/platform/errors.h"
#include "numerics/platform/status_macros.h"
#include "tools/import/front/layers/convolution.h"
#include "tools/import/front/layers/indexing.h"
#include "tools/import/front/layers/joining.h"
#include "tools/import/front/layers/reduction.h"
#include "tools/import/front/layers/resize.h"
#include "tools/import/front/layers/transposed_convolution.h"
#include "tools/import/keras/layers.h"

namespace sparse_matmul::internal::keras {
namespace {

using importer::Element;
using importer::Padding;
using importer::Shape;

// Its class ends in "1D" or "2D".
absl::StatusOr<int> CountAxes(const Call& call) {
  const int axes = absl::StrContains(call.layer.type, "2D") ? 2 : 1;
  if (call.x().rank() == axes + 2) return axes;
  return Invalid("it does not take shape ",
                 importer::ShapeName(call.x().shape));
}

absl::StatusOr<importer::WindowOptions> ReadWindow(const Call& call,
                                                   const Shape& kernel) {
  const auto padding = call.layer.Get<std::string>("padding", "valid");
  importer::WindowOptions window{
      call.layer.Integers("strides"),
      call.layer.Integers("dilation_rate"),
      {},
      padding == "same" ? Padding::kSameUpper : Padding::kValid};
  if (padding == "same" || padding == "valid") return window;
  if (padding != "causal" || kernel.size() != 1)
    return Invalid(Describe("its padding", padding), " is not supported");
  window.padding = Padding::kExplicit;
  window.pads = {
      (kernel[0] - 1) * (window.dilations.empty() ? 1 : window.dilations[0]),
      0};
  return window;
}

// From [taps..., a, b] to [b, a, taps...].
absl::StatusOr<Tensor> TapsLast(const Tensor& kernel, int axes) {
  if (kernel.rank() != axes + 2)
    return Invalid("its kernel has shape ", importer::ShapeName(kernel.shape));
  std::vector<int> order = importer::AxesFrom(0, axes);
  order.insert(order.begin(), {axes + 1, axes});
  return Transposed(kernel, order);
}

Shape TapsOf(const Tensor& kernel) {
  return {kernel.shape.begin() + 2, kernel.shape.end()};
}

// A separable one is a depthwise one, and then one with a single tap.
absl::StatusOr<Tensors> RunConv(const Call& call) {
  SM_ASSIGN_OR_RETURN(const int axes, CountAxes(call));
  const bool separable = absl::StartsWith(call.layer.type, "Separable");
  const size_t kernels = separable ? 2 : 1;
  const bool biased = call.layer.Get("use_bias", true);
  SM_ASSIGN_OR_RETURN(Tensors weights,
                      call.TakeWeights(kernels + (biased ? 1 : 0)));
  if (Shape& shape = weights[0].shape;
      (separable || absl::StartsWith(call.layer.type, "Depthwise")) &&
      weights[0].rank() == axes + 2)
    shape.back() *= std::exchange(shape[axes], 1);
  Tensor y = ChannelsFirst(call.x());
  for (size_t i = 0; i < kernels; ++i) {
    SM_ASSIGN_OR_RETURN(const Tensor kernel, TapsLast(weights[i], axes));
    importer::ConvOptions options{{}, y.shape[1] / kernel.shape[1]};
    if (i == 0) {
      SM_ASSIGN_OR_RETURN(options.window, ReadWindow(call, TapsOf(kernel)));
    }
    SM_ASSIGN_OR_RETURN(
        y, Convolve(call.context, y, kernel,
                    biased && i + 1 == kernels ? &weights.back() : nullptr,
                    options));
  }
  return call.Finish(ChannelsLast(y));
}

absl::StatusOr<Tensors> RunTransposedConv(const Call& call) {
  SM_ASSIGN_OR_RETURN(const int axes, CountAxes(call));
  if (call.layer.Has("output_padding"))
    return Invalid("output_padding is not supported");
  const bool biased = call.layer.Get("use_bias", true);
  SM_ASSIGN_OR_RETURN(const Tensors weights, call.TakeWeights(biased ? 2 : 1));
  SM_ASSIGN_OR_RETURN(const Tensor kernel, TapsLast(weights[0], axes));
  importer::TransposedConvOptions options;
  SM_ASSIGN_OR_RETURN(options.window, ReadWindow(call, {}));
  options.window.strides.resize(axes, 1);
  options.window.dilations.resize(axes, 1);
  for (int i = 0; i < axes; ++i) {
    const int64_t span =
        (kernel.shape[i + 2] - 1) * options.window.dilations[i] + 1;
    options.output_padding.push_back(
        std::max<int64_t>(options.window.strides[i] - span, 0));
  }
  SM_ASSIGN_OR_RETURN(
      const Tensor y,
      ConvolveTransposed(call.context, ChannelsFirst(call.x()), kernel,
                         biased ? &weights[1] : nullptr, options));
  return call.Finish(ChannelsLast(y));
}

absl::StatusOr<Tensors> RunPool(const Call& call) {
  SM_ASSIGN_OR_RETURN(const int axes, CountAxes(call));
  const bool is_max = absl::StrContains(call.layer.type, "Max");
  if (absl::StartsWith(call.layer.type, "Global")) {
    return call.Finish(ReduceAxes(
        call.context, call.x(),
        is_max ? importer::Statistic::kMax : importer::Statistic::kMean,
        importer::AxesFrom(1, axes + 1), call.layer.Get("keepdims", false)));
  }
  importer::PoolOptions options;
  options.function = is_max ? Reduction::kMaximum : Reduction::kMean;
  options.kernel = call.layer.Integers("pool_size");
  SM_ASSIGN_OR_RETURN(options.window, ReadWindow(call, {}));
  if (options.window.strides.empty()) options.window.strides = options.kernel;
  SM_ASSIGN_OR_RETURN(const Tensor y,
                      Pool(call.context, ChannelsFirst(call.x()), options));
  return call.Finish(ChannelsLast(y));
}

// Cropping is padding by a negative amount.
absl::StatusOr<Tensors> RunMargins(const Call& call) {
  SM_ASSIGN_OR_RETURN(const int axes, CountAxes(call));
  const bool crops = absl::StartsWith(call.layer.type, "Cropping");
  Shape margins = call.layer.Integers(crops ? "cropping" : "padding");
  if (margins.size() != size_t{2} * axes)
    return Invalid("it needs two margins for each axis");
  for (int64_t& margin : margins) margin *= crops ? -1 : 1;
  Tensor y = call.x();
  for (size_t i = 0; i < margins.size(); i += 2) {
    if (margins[i] == 0 && margins[i + 1] == 0) continue;
    SM_ASSIGN_OR_RETURN(
        y, PadAxis(
               call.context, y, static_cast<int>(i / 2 + 1),
               {margins[i], margins[i + 1], importer::PadMode::kConstant, {}}));
  }
  return call.Finish(std::move(y));
}

absl::StatusOr<Tensors> RunUpSampling(const Call& call) {
  SM_ASSIGN_OR_RETURN(const int axes, CountAxes(call));
  const auto method = call.layer.Get<std::string>("interpolation", "nearest");
  if (method != "nearest" && method != "bilinear")
    return Invalid(Describe("its interpolation", method), " is not supported");
  importer::ResizeOptions options;
  options.linear = method == "bilinear";
  options.axes = importer::AxesFrom(1, axes + 1);
  for (const int64_t factor : call.layer.Integers("size"))
    options.scales.push_back(Element::Integer(factor));
  return call.Finish(Resize(call.context, call.x(), options));
}

}  // namespace

LayerTable WindowLayers() {
  LayerTable table;
  for (const std::string axes : {"1D", "2D"}) {
    for (const char* type : {"Conv", "DepthwiseConv", "SeparableConv"})
      table[type + axes] = RunConv;
    for (const char* type : {"AveragePooling", "GlobalAveragePooling",
                             "GlobalMaxPooling", "MaxPooling"})
      table[type + axes] = RunPool;
    table["Conv" + axes + "Transpose"] = RunTransposedConv;
    table["Cropping" + axes] = table["ZeroPadding" + axes] = RunMargins;
    table["UpSampling" + axes] = RunUpSampling;
  }
  return table;
}

}  // namespace sparse_matmul::internal::keras
