// Operators that keep every element, and change the shape around them.

#include "tools/import/front/layers/reshaping.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <vector>

#include "numerics/platform/errors.h"
#include "numerics/platform/status_macros.h"
#include "tools/import/front/layers/broadcast.h"
#include "tools/import/front/time/length.h"
#include "tools/import/onnx/operators.h"

namespace sparse_matmul::internal::importer::onnx_reader {
namespace {

absl::Status RunReshape(Call& call) {
  const Tensor& x = call.input(0);
  SM_ASSIGN_OR_RETURN(Elements sizes, call.List("shape", 1));
  if (call.node.Integer("allowzero", 0) == 0) {
    const Elements old_sizes = Sizes(x);
    for (size_t i = 0; i < std::min(sizes.size(), old_sizes.size()); ++i) {
      if (sizes[i].is_zero()) sizes[i] = old_sizes[i];
    }
  }
  return call.Yield(Reshape(call.context, x, sizes));
}

absl::Status RunFlatten(Call& call) {
  const Tensor& x = call.input(0);
  int64_t axis = call.node.Integer("axis", 1);
  if (axis != x.rank()) {
    SM_ASSIGN_OR_RETURN(axis, ResolveAxis(axis, x.rank()));
  }
  return call.Yield(Flatten(call.context, x, static_cast<int>(axis)));
}

absl::Status RunSqueeze(Call& call) {
  const Tensor& x = call.input(0);
  SM_ASSIGN_OR_RETURN(const auto given, call.Integers("axes", 1));
  SM_ASSIGN_OR_RETURN(const std::vector<int> axes,
                      ResolveAxes(given, x.rank()));
  return call.Yield(Squeeze(call.context, x, axes));
}

absl::Status RunUnsqueeze(Call& call) {
  SM_ASSIGN_OR_RETURN(const auto axes, call.Integers("axes", 1));
  return call.Yield(Unsqueeze(call.context, call.input(0), axes));
}

absl::Status RunTranspose(Call& call) {
  const Tensor& x = call.input(0);
  std::vector<int64_t> given = call.node.Integers("perm");
  if (given.empty()) {
    given.resize(x.rank());
    std::iota(given.rbegin(), given.rend(), 0);
  }
  SM_ASSIGN_OR_RETURN(const auto order, ResolveAxes(given, x.rank()));
  if (order.size() != x.shape.size()) return Invalid("perm leaves out an axis");
  return call.Yield(Transposed(x, order));
}

absl::Status RunExpand(Call& call) {
  SM_ASSIGN_OR_RETURN(const Elements sizes, call.List("", 1));
  return call.Yield(Expand(call.context, call.input(0), sizes));
}

absl::Status RunTile(Call& call) {
  SM_ASSIGN_OR_RETURN(const Elements counts, call.List("", 1));
  return call.Yield(Repeat(call.context, call.input(0), counts));
}

absl::Status RunIdentity(Call& call) { return call.Yield(call.input(0)); }

absl::Status RunDropout(Call& call) {
  SM_ASSIGN_OR_RETURN(const double training,
                      call.Number("training_mode", 2, 0));
  if (training != 0) return Invalid("it was exported in training mode");
  const Tensor& x = call.input(0);
  call.outputs = {x, ShapedLike(x, Elements(x.size(), Element::Number(1)))};
  return absl::OkStatus();
}

}  // namespace

std::vector<Operator> ReshapingOperators() {
  constexpr int kLengths = Operator::kTakesLengths;
  return {
      {"Reshape", RunReshape, 2, 2, "allowzero", kLengths},
      {"Flatten", RunFlatten, 1, 1, "axis", kLengths},
      {"Squeeze", RunSqueeze, 1, 2, "axes", kLengths},
      {"Unsqueeze", RunUnsqueeze, 1, 2, "axes", kLengths},
      {"Transpose", RunTranspose, 1, 1, "perm", kLengths},
      {"Expand", RunExpand, 2, 2, "", kLengths},
      {"Tile", RunTile, 2, 2, "", kLengths},
      {"Identity", RunIdentity, 1, 1, "", kLengths | Operator::kTakesList},
      {"Dropout", RunDropout, 1, 3, "ratio seed"},
  };
}

}  // namespace sparse_matmul::internal::importer::onnx_reader
