// Convolution, its transpose, and pooling.

#include "tools/import/front/layers/convolution.h"

#include <string>
#include <vector>

#include "layers/model/ops/operations.h"
#include "numerics/platform/errors.h"
#include "numerics/platform/status_macros.h"
#include "tools/import/front/layers/transposed_convolution.h"
#include "tools/import/onnx/operators.h"

namespace sparse_matmul::internal::importer::onnx_reader {
namespace {

absl::StatusOr<Padding> ReadPadding(const FileNode& node) {
  const std::string mode = node.String("auto_pad", "NOTSET");
  if (mode == "NOTSET") return Padding::kExplicit;
  if (mode == "VALID") return Padding::kValid;
  if (mode == "SAME_UPPER") return Padding::kSameUpper;
  if (mode == "SAME_LOWER") return Padding::kSameLower;
  return Invalid(Describe("auto_pad", mode), " is unknown");
}

absl::StatusOr<WindowOptions> ReadWindow(const FileNode& node) {
  SM_ASSIGN_OR_RETURN(const Padding padding, ReadPadding(node));
  return WindowOptions{node.Integers("strides"), node.Integers("dilations"),
                       node.Integers("pads"), padding};
}

absl::Status CheckWindows(const FileNode& node, const LayerInputs& /*inputs*/) {
  return ReadPadding(node).status();
}

// Requires constant weights and bias, and a kernel_shape that agrees with them.
absl::Status CheckWeights(const Call& call) {
  SM_RETURN_IF_ERROR(call.RequireConstant(1));
  SM_RETURN_IF_ERROR(call.RequireConstant(2));
  const Shape& weights = call.input(1).shape;
  const Shape kernel = call.node.Integers("kernel_shape");
  if (kernel.empty() || weights.size() < 3 ||
      kernel == Shape(weights.begin() + 2, weights.end())) {
    return absl::OkStatus();
  }
  return Invalid("its kernel_shape is not that of its weights");
}

absl::Status RunConv(Call& call) {
  SM_RETURN_IF_ERROR(CheckWeights(call));
  ConvOptions options;
  SM_ASSIGN_OR_RETURN(options.window, ReadWindow(call.node));
  options.groups = call.node.Integer("group", 1);
  return call.Yield(Convolve(call.context, call.input(0), call.input(1),
                             call.optional(2), options));
}

absl::Status RunConvTranspose(Call& call) {
  SM_RETURN_IF_ERROR(CheckWeights(call));
  TransposedConvOptions options;
  SM_ASSIGN_OR_RETURN(options.window, ReadWindow(call.node));
  options.groups = call.node.Integer("group", 1);
  options.output_padding = call.node.Integers("output_padding");
  options.output_shape = call.node.Integers("output_shape");
  return call.Yield(ConvolveTransposed(
      call.context, call.input(0), call.input(1), call.optional(2), options));
}

template <Reduction kFunction>
absl::Status RunPool(Call& call) {
  PoolOptions options;
  options.function = kFunction;
  options.kernel = call.node.Integers("kernel_shape");
  SM_ASSIGN_OR_RETURN(options.window, ReadWindow(call.node));
  options.counts_padding = call.node.Integer("count_include_pad", 0) != 0;
  options.rounds_up = call.node.Integer("ceil_mode", 0) != 0 &&
                      options.window.padding == Padding::kExplicit;
  return call.Yield(Pool(call.context, call.input(0), options));
}

}  // namespace

std::vector<Operator> ConvolutionOperators() {
  return {
      {"Conv", RunConv, 2, 3,
       "auto_pad dilations group kernel_shape pads strides", Operator::kNone,
       CheckWindows},
      {"ConvTranspose", RunConvTranspose, 2, 3,
       "auto_pad dilations group kernel_shape output_padding output_shape "
       "pads strides"},
      {"AveragePool", RunPool<Reduction::kMean>, 1, 1,
       "auto_pad ceil_mode count_include_pad dilations kernel_shape pads "
       "strides",
       Operator::kNone, CheckWindows},
      {"MaxPool", RunPool<Reduction::kMaximum>, 1, 1,
       "auto_pad ceil_mode dilations kernel_shape pads storage_order strides",
       Operator::kNone, CheckWindows},
  };
}

}  // namespace sparse_matmul::internal::importer::onnx_reader
