// Resize, and Upsample, which came before it.

#include "tools/import/front/layers/resize.h"

#include <cstdint>
#include <initializer_list>
#include <string>
#include <utility>
#include <vector>

#include "numerics/platform/errors.h"
#include "numerics/platform/status_macros.h"
#include "tools/import/onnx/operators.h"

namespace sparse_matmul::internal::importer::onnx_reader {
namespace {

using Coordinates = ResizeOptions::Coordinates;
using Rounding = ResizeOptions::Rounding;

// Before this opset there are only scales, and no choice of coordinates.
constexpr int64_t kOpsetWithSizes = 11;

// Sets `option` to what a text attribute means, if the node has it.
template <typename Option>
absl::Status ReadChoice(
    const FileNode& node, const char* name,
    std::initializer_list<std::pair<const char*, Option>> choices,
    Option& option) {
  if (node.Get(name).strings.empty()) return absl::OkStatus();
  const std::string given = node.String(name, "");
  for (const auto& [text, meaning] : choices) {
    if (given != text) continue;
    option = meaning;
    return absl::OkStatus();
  }
  return Invalid(Describe(name, given), " is not supported");
}

absl::Status ReadModes(const FileNode& node, ResizeOptions& options) {
  SM_RETURN_IF_ERROR(ReadChoice(
      node, "mode", {{"nearest", false}, {"linear", true}}, options.linear));
  const std::string policy = node.String("keep_aspect_ratio_policy", "stretch");
  if (policy != "stretch") {
    return Invalid(Describe("keep_aspect_ratio_policy", policy),
                   " is not supported");
  }
  SM_RETURN_IF_ERROR(ReadChoice(node, "nearest_mode",
                                {{"round_prefer_floor", Rounding::kHalfDown},
                                 {"round_prefer_ceil", Rounding::kHalfUp},
                                 {"floor", Rounding::kDown},
                                 {"ceil", Rounding::kUp}},
                                options.rounding));
  SM_RETURN_IF_ERROR(
      ReadChoice(node, "coordinate_transformation_mode",
                 {{"half_pixel", Coordinates::kHalfPixel},
                  {"pytorch_half_pixel", Coordinates::kPyTorchHalfPixel},
                  {"align_corners", Coordinates::kAlignCorners},
                  {"asymmetric", Coordinates::kAsymmetric}},
                 options.coordinates));
  if (node.Integer("antialias", 0) == 0) return absl::OkStatus();
  return Invalid("antialias is not supported");
}

absl::Status CheckResize(const FileNode& node, const LayerInputs& /*inputs*/) {
  ResizeOptions options;
  return ReadModes(node, options);
}

absl::Status RunResize(Call& call) {
  const Tensor& x = call.input(0);
  const bool old = call.opset < kOpsetWithSizes;
  ResizeOptions options;
  if (old) {
    options.coordinates = Coordinates::kAsymmetric;
    options.rounding = Rounding::kUpIfShrinking;
  }
  SM_RETURN_IF_ERROR(ReadModes(call.node, options));
  SM_ASSIGN_OR_RETURN(options.scales, call.List("scales", old ? 1 : 2));
  SM_ASSIGN_OR_RETURN(options.sizes, call.List("", 3));
  std::vector<int64_t> axes = call.node.Integers("axes");
  if (axes.empty()) axes = Steps(x.rank(), 1);
  SM_ASSIGN_OR_RETURN(options.axes, ResolveAxes(axes, x.rank()));
  return call.Yield(Resize(call.context, x, options));
}

}  // namespace

std::vector<Operator> ResizeOperators() {
  // The last three attributes only bear on modes that are refused.
  return {
      {"Resize", RunResize, 1, 4,
       "antialias axes coordinate_transformation_mode keep_aspect_ratio_policy "
       "mode nearest_mode cubic_coeff_a exclude_outside extrapolation_value",
       Operator::kTakesLengths, CheckResize},
      {"Upsample", RunResize, 1, 2, "mode scales", Operator::kNone,
       CheckResize},
  };
}

}  // namespace sparse_matmul::internal::importer::onnx_reader
