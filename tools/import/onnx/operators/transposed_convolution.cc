// ConvTranspose: each position is multiplied by every tap at once, and the
// products that land on the same output are then added up.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <string>
#include <utility>
#include <vector>

#include "numerics/platform/errors.h"
#include "numerics/platform/status_macros.h"
#include "tools/import/onnx/broadcast.h"
#include "tools/import/onnx/operators.h"
#include "tools/import/onnx/time_axis.h"

namespace sparse_matmul::internal::onnx_import {
namespace {

// Along one spatial axis, input i times tap t lands on output
// i * stride + t * dilation - cropped.
struct Spread {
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
};

absl::Status CheckAttributes(const FileNode& node, size_t axes) {
  for (const char* name : {"dilations", "kernel_shape", "output_padding",
                           "output_shape", "pads", "strides"}) {
    const Shape list = node.Integers(name);
    if (list.empty()) continue;
    if (list.size() != (std::string(name) == "pads" ? 2 * axes : axes) ||
        *std::min_element(list.begin(), list.end()) < 0) {
      return Invalid(Describe("attribute", name), " does not fit its kernel");
    }
  }
  const std::string mode = node.String("auto_pad", "NOTSET");
  if (mode != "NOTSET" && mode != "VALID" && mode != "SAME_UPPER" &&
      mode != "SAME_LOWER") {
    return Invalid(Describe("auto_pad", mode), " is unknown");
  }
  return absl::OkStatus();
}

absl::StatusOr<Spread> ReadSpread(const Call& call, int axis, int axes) {
  const auto read = [&](const char* name, int i, int64_t otherwise) {
    const Shape list = call.node.Integers(name);
    return list.empty() ? otherwise : list[i];
  };
  Spread spread{call.input(0).shape[axis + 2], call.input(1).shape[axis + 2],
                read("strides", axis, 1), read("dilations", axis, 1)};
  const int64_t full = (spread.inputs - 1) * spread.stride +
                       (spread.taps - 1) * spread.dilation + 1 +
                       read("output_padding", axis, 0);
  const std::string mode = call.node.String("auto_pad", "NOTSET");
  const bool sized = !call.node.Integers("output_shape").empty();
  if (sized || mode == "SAME_UPPER" || mode == "SAME_LOWER") {
    spread.outputs = read("output_shape", axis,
                          std::min(spread.inputs * spread.stride, full));
    const int64_t excess = std::max<int64_t>(full - spread.outputs, 0);
    spread.cropped = (excess + (mode == "SAME_UPPER" ? 0 : 1)) / 2;
  } else if (mode == "VALID") {
    spread.outputs = full;
  } else {
    spread.cropped = read("pads", axis, 0);
    spread.outputs = full - spread.cropped - read("pads", axes + axis, 0);
  }
  if (call.input(0).has_time_on(axis + 2) &&
      (sized || spread.stride != 1 || full != spread.inputs ||
       spread.outputs != full)) {
    Remember(call);
    return MixesSteps("it spreads its input along the time axis");
  }
  if (spread.inputs == 1 && spread.taps > 1 && spread.outputs == 1 &&
      spread.cropped == 0) {
    Forget(call, call.input(0));
  }
  if (std::min({spread.stride, spread.dilation, spread.outputs}) < 1 ||
      read("kernel_shape", axis, spread.taps) != spread.taps) {
    return Invalid("a kernel size, stride, dilation or pad is out of range");
  }
  return spread;
}

// The offsets of the products that land on each output, as [outputs, terms].
std::vector<int64_t> Landings(const Spread& spread, int64_t input_stride,
                              int64_t tap_stride) {
  const int64_t spacing = spread.spacing();
  const int64_t terms = spread.terms();
  std::vector<int64_t> offsets(spread.outputs * terms, kOutside);
  for (int64_t i = 0; i < spread.inputs; ++i) {
    for (int64_t tap = 0; tap < spread.taps; ++tap) {
      const int64_t output =
          i * spread.stride + tap * spread.dilation - spread.cropped;
      if (output < 0 || output >= spread.outputs) continue;
      offsets[output * terms + tap / spacing] =
          i * input_stride + tap * tap_stride;
    }
  }
  return offsets;
}

// Returns [batch, positions..., output channels, taps...].
absl::StatusOr<Tensor> MultiplyByTaps(Call& call, int64_t groups) {
  const Tensor& w = call.input(1);
  const int64_t cols = w.shape[0] / groups;
  const int64_t rows = w.size() / w.shape[0];
  const Tensor matrix =
      Transposed({{groups, cols, rows}, w.elements()}, {0, 2, 1});

  std::vector<int> channels_last(w.rank());
  std::iota(channels_last.begin(), channels_last.end(), 0);
  std::rotate(channels_last.begin() + 1, channels_last.begin() + 2,
              channels_last.end());
  const Tensor x = Transposed(call.input(0), channels_last);
  SM_ASSIGN_OR_RETURN(
      Elements products,
      call.emitter.Multiply({groups, rows, cols, Floats(matrix.elements()), {}},
                            x.elements()));
  Shape shape = x.shape;
  shape.back() = groups * w.shape[1];
  shape.insert(shape.end(), w.shape.begin() + 2, w.shape.end());
  return Tensor(shape, std::move(products));
}

absl::StatusOr<Tensor> AddOverlaps(Call& call, const Tensor& products) {
  const int axes = call.input(0).rank() - 2;
  const Shape strides = Strides(products.shape);
  Shape shape = {products.shape[0], products.shape[axes + 1]};
  Offsets offsets = {Steps(shape[0], strides[0]),
                     Steps(shape[1], strides[axes + 1])};
  // [batch, channels, outputs, terms, outputs, terms...], and the order of its
  // axes that puts all the terms last.
  Shape interleaved = shape;
  std::vector<int> order = {0, 1};
  for (int axis = 0; axis < axes; ++axis) {
    SM_ASSIGN_OR_RETURN(const Spread spread, ReadSpread(call, axis, axes));
    SM_RETURN_IF_ERROR(
        call.CheckSize({Count(interleaved), spread.outputs, spread.terms()}));
    shape.push_back(spread.outputs);
    interleaved.insert(interleaved.end(), {spread.outputs, spread.terms()});
    offsets.push_back(
        Landings(spread, strides[axis + 1], strides[axes + axis + 2]));
    order.insert(order.begin() + axis + 2, 2 * axis + 2);
    order.push_back(2 * axis + 3);
  }
  const Tensor terms =
      Transposed({interleaved, Pick(products.elements(), offsets)}, order);
  return Tensor(
      shape,
      call.emitter.Reduce(Reduction::kSum, terms.elements(), Count(shape)),
      call.input(0).time);
}

absl::Status RunConvTranspose(Call& call) {
  SM_RETURN_IF_ERROR(call.RequireConstant(1));
  SM_RETURN_IF_ERROR(call.RequireConstant(2));
  const Tensor& x = call.input(0);
  const Tensor& w = call.input(1);
  if (x.has_time_on(1))
    return NeedsOneFrame("its channel axis is the time axis");
  const int64_t groups = call.node.Integer("group", 1);
  if (w.rank() < 3 || w.rank() != x.rank() || w.size() == 0 || x.size() == 0 ||
      groups < 1 || w.shape[0] % groups != 0 || w.shape[0] != x.shape[1] ||
      (call.has(2) && call.input(2).size() != w.shape[1] * groups)) {
    return Invalid("its weights, of shape ", ShapeName(w.shape),
                   ", do not fit its bias or its input, of shape ",
                   ShapeName(x.shape));
  }
  SM_RETURN_IF_ERROR(CheckAttributes(call.node, w.rank() - 2));
  SM_ASSIGN_OR_RETURN(const Tensor products, MultiplyByTaps(call, groups));
  SM_ASSIGN_OR_RETURN(Tensor y, AddOverlaps(call, products));
  if (call.has(2)) {
    Shape per_channel(y.rank() - 1, 1);
    per_channel[0] = y.shape[1];
    const Tensor bias(per_channel, call.input(2).elements());
    SM_ASSIGN_OR_RETURN(y, Combine(call, BinaryFunction::kAdd, y, bias));
  }
  return call.Yield(std::move(y));
}

}  // namespace

std::vector<Operator> TransposedConvolutionOperators() {
  return {{"ConvTranspose", RunConvTranspose, 2, 3,
           "auto_pad dilations group kernel_shape output_padding output_shape "
           "pads strides"}};
}

}  // namespace sparse_matmul::internal::onnx_import
