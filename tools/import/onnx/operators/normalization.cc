// Softmax and the normalizations.

#include "tools/import/front/layers/normalization.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "layers/model/ops/operations.h"
#include "numerics/platform/errors.h"
#include "numerics/platform/status_macros.h"
#include "tools/import/front/layers/broadcast.h"
#include "tools/import/onnx/operators.h"

namespace sparse_matmul::internal::importer::onnx_reader {
namespace {

double Epsilon(const Call& call) { return call.node.Number("epsilon", 1e-5); }

absl::Status RunSoftmax(Call& call) {
  const Tensor& x = call.input(0);
  // Before opset 13, it covers every axis from the given one on.
  const bool one_axis = call.opset >= 13;
  SM_ASSIGN_OR_RETURN(
      const int axis,
      ResolveAxis(call.node.Integer("axis", one_axis ? -1 : 1), x.rank()));
  return call.Yield(Softmax(call.context, x,
                            AxesFrom(axis, one_axis ? axis + 1 : x.rank()),
                            call.node.type == "LogSoftmax"));
}

absl::Status RunLayerNormalization(Call& call) {
  const Tensor& x = call.input(0);
  const bool center = call.node.type == "LayerNormalization";
  SM_ASSIGN_OR_RETURN(const int axis,
                      ResolveAxis(call.node.Integer("axis", -1), x.rank()));
  SM_ASSIGN_OR_RETURN(const Standardized standard,
                      Standardize(call.context, x, AxesFrom(axis, x.rank()),
                                  Epsilon(call), center));
  SM_ASSIGN_OR_RETURN(Tensor y, Combine(call.context, BinaryFunction::kMultiply,
                                        standard.y, call.input(1)));
  if (call.has(2)) {
    SM_ASSIGN_OR_RETURN(
        y, Combine(call.context, BinaryFunction::kAdd, y, call.input(2)));
  }
  SM_RETURN_IF_ERROR(call.Yield(std::move(y)));
  if (!center || call.node.outputs.size() < 2) return absl::OkStatus();
  Shape shape = x.shape;
  std::fill(shape.begin() + axis, shape.end(), 1);
  SM_RETURN_IF_ERROR(call.Yield(Tensor(shape, standard.mean, x.time)));
  return call.Yield(Tensor(
      shape,
      call.context.emitter.Apply(BinaryFunction::kDivide, {Element::Number(1)},
                                 standard.deviation),
      x.time));
}

// Requires one number a channel in each input but the first.
absl::Status CheckChannels(const Call& call) {
  const Tensor& x = call.input(0);
  if (x.rank() < 2) return Invalid("its input has no channel axis");
  for (size_t i = 1; i < call.inputs.size(); ++i) {
    if (call.input(i).size() != x.FullShape()[1]) {
      return Invalid("its ", Describe("input", call.node.inputs[i]),
                     " does not have one number for each channel");
    }
  }
  return absl::OkStatus();
}

absl::Status RunInstanceNormalization(Call& call) {
  SM_RETURN_IF_ERROR(CheckChannels(call));
  const Tensor& x = call.input(0);
  SM_ASSIGN_OR_RETURN(const Standardized standard,
                      Standardize(call.context, x, AxesFrom(2, x.rank()),
                                  Epsilon(call), /*center=*/true));
  return call.Yield(ScaleChannels(call.context, standard.y,
                                  call.input(1).elements(),
                                  call.input(2).elements()));
}

absl::Status RunGroupNormalization(Call& call) {
  const Tensor& x = call.input(0);
  const int64_t groups = call.node.Integer("num_groups", 0);
  if (x.rank() < 2 || groups < 1 || x.shape[1] % groups != 0) {
    return Invalid("its channels do not make ", groups, " equal groups");
  }
  // Before opset 21, a group's channels share their scale and bias.
  const int64_t count = call.opset < 21 ? groups : x.shape[1];
  if (call.input(1).size() != count || call.input(2).size() != count) {
    return Invalid("its scale and bias must have ", count, " numbers each");
  }
  SM_ASSIGN_OR_RETURN(const Tensor y,
                      NormalizeGroups(call.context, x, groups, Epsilon(call)));
  const Offsets channels = {Steps(count, 1), Steps(x.shape[1] / count, 0)};
  return call.Yield(ScaleChannels(call.context, y,
                                  Pick(call.input(1).elements(), channels),
                                  Pick(call.input(2).elements(), channels)));
}

absl::Status CheckBatchNormalization(const FileNode& node,
                                     const LayerInputs& /*inputs*/) {
  const auto outputs =
      std::count_if(node.outputs.begin(), node.outputs.end(),
                    [](const std::string& name) { return !name.empty(); });
  if (node.Integer("training_mode", 0) != 0 || outputs > 1) {
    return Invalid("it was exported in training mode");
  }
  return absl::OkStatus();
}

absl::Status RunBatchNormalization(Call& call) {
  SM_RETURN_IF_ERROR(CheckChannels(call));
  const BatchNorm norm{call.input(1).elements(), call.input(2).elements(),
                       call.input(3).elements(), call.input(4).elements(),
                       Epsilon(call)};
  return call.Yield(NormalizeBatch(call.context, call.input(0), norm));
}

}  // namespace

std::vector<Operator> NormalizationOperators() {
  constexpr const char* kNormalize = "axis epsilon stash_type";
  return {
      {"Softmax", RunSoftmax, 1, 1, "axis"},
      {"LogSoftmax", RunSoftmax, 1, 1, "axis"},
      {"LayerNormalization", RunLayerNormalization, 2, 3, kNormalize},
      {"RMSNormalization", RunLayerNormalization, 2, 2, kNormalize},
      // ONNX Runtime's name for the same.
      {"SimplifiedLayerNormalization", RunLayerNormalization, 2, 2, kNormalize},
      {"InstanceNormalization", RunInstanceNormalization, 3, 3, "epsilon"},
      {"GroupNormalization", RunGroupNormalization, 3, 3,
       "epsilon num_groups stash_type"},
      {"BatchNormalization", RunBatchNormalization, 5, 5,
       "epsilon momentum spatial training_mode", Operator::kNone,
       CheckBatchNormalization},
  };
}

}  // namespace sparse_matmul::internal::importer::onnx_reader
