#include "tools/import/front/layers/broadcast.h"

#include <algorithm>
#include <optional>
#include <utility>
#include <vector>

#include "numerics/platform/errors.h"
#include "numerics/platform/status_macros.h"
#include "tools/import/front/time/time_axis.h"
#include "tools/import/front/time/traced_length.h"

namespace sparse_matmul::internal::importer {
namespace {

Tensor WithRank(Tensor tensor, int rank) {
  const int added = rank - tensor.rank();
  tensor.shape.insert(tensor.shape.begin(), added, 1);
  if (tensor.time) tensor.time->axis += added;
  return tensor;
}

}  // namespace

absl::StatusOr<std::vector<Tensor>> Broadcast(const Context& context,
                                              const LayerInputs& tensors) {
  int rank = 0;
  for (const Tensor* tensor : tensors) rank = std::max(rank, tensor->rank());
  std::vector<Tensor> results;
  Tensor common(Shape(rank, 1), {});
  std::optional<TimeAxis> time;
  for (const Tensor* given : tensors) {
    SM_ASSIGN_OR_RETURN(time, CommonTime(time, WithRank(*given, rank).time));
  }
  for (const Tensor* given : tensors) {
    Tensor& tensor = results.emplace_back(WithRank(*given, rank));
    if (time) tensor = WithoutTracedFrames(context, tensor, *time);
    const Shape so_far = common.FullShape();
    const Shape full = tensor.FullShape();
    SM_ASSIGN_OR_RETURN(common.time, CommonTime(common.time, tensor.time));
    for (int axis = 0; axis < rank; ++axis) {
      if (so_far[axis] == 1) {
        common.shape[axis] = tensor.shape[axis];
      } else if (full[axis] != 1 && full[axis] != so_far[axis]) {
        if (time && time->axis == axis &&
            std::min(common.shape[axis], tensor.shape[axis]) == 1) {
          return MixesSteps("it needs a fixed number of frames");
        }
        return Invalid("shapes ", ShapeName(common.shape), " and ",
                       ShapeName(given->shape), " do not broadcast");
      }
    }
  }
  SM_RETURN_IF_ERROR(context.CheckSize(common.shape));
  for (Tensor& tensor : results) {
    if (tensor.shape == common.shape || tensor.is_shape_only()) {
      common.data = std::move(tensor.data);
      tensor = common;
      continue;
    }
    Offsets offsets = OffsetsOf(tensor.shape);
    for (int axis = 0; axis < rank; ++axis) {
      if (tensor.shape[axis] == 1) offsets[axis] = Steps(common.shape[axis], 0);
    }
    tensor = ShapedLike(common, Pick(tensor.elements(), offsets));
  }
  return results;
}

absl::StatusOr<Tensor> Combine(const Context& context, BinaryFunction function,
                               const Tensor& a, const Tensor& b) {
  SM_ASSIGN_OR_RETURN(const std::vector<Tensor> both,
                      Broadcast(context, {&a, &b}));
  return ShapedLike(both[0], context.emitter.Apply(function, both[0].elements(),
                                                   both[1].elements()));
}

Tensor ShapedLike(const Tensor& model, Elements elements) {
  return {model.shape, std::move(elements), model.time};
}

}  // namespace sparse_matmul::internal::importer
