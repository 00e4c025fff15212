// Operators that change shapes, or make tensors from them.

#include "tools/import/front/layers/reshaping.h"

#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

#include "numerics/platform/errors.h"
#include "numerics/platform/status_macros.h"
#include "tools/import/front/layers/broadcast.h"
#include "tools/import/front/layers/constants.h"
#include "tools/import/front/layers/indexing.h"
#include "tools/import/front/layers/joining.h"
#include "tools/import/front/layers/logic.h"
#include "tools/import/front/time/length.h"
#include "tools/import/front/time/time_axis.h"
#include "tools/import/tflite/call.h"

namespace sparse_matmul::internal::importer::tflite_reader {
namespace {

Elements AsElements(const std::vector<int64_t>& integers) {
  Elements elements;
  for (const int64_t integer : integers)
    elements.push_back(Element::Integer(integer));
  return elements;
}

absl::Status RunReshape(Call& call) {
  Elements sizes =
      AsElements(ListOf(OrDefault(call.table().options_as_Reshape()).values()));
  if (sizes == Elements(1)) sizes.clear();  // How old files write a scalar.
  if (call.has(1) && call.input(1).rank() == 1) {
    SM_ASSIGN_OR_RETURN(sizes, call.List(1));
  }
  return call.Yield(Reshape(call.context, call.input(0), sizes));
}

absl::Status RunSqueeze(Call& call) {
  const Tensor& x = call.input(0);
  SM_ASSIGN_OR_RETURN(
      const auto axes,
      ResolveAxes(ListOf(OrDefault(call.table().options_as_Squeeze()).values()),
                  x.rank()));
  return call.Yield(Squeeze(call.context, x, axes));
}

absl::Status RunExpandDims(Call& call) {
  SM_ASSIGN_OR_RETURN(const int axis, call.Axis(1, call.input(0).rank() + 1));
  return call.Yield(Unsqueeze(call.context, call.input(0), {axis}));
}

absl::Status RunTranspose(Call& call) {
  const Tensor& x = call.input(0);
  SM_ASSIGN_OR_RETURN(const auto given, call.Integers(1));
  SM_ASSIGN_OR_RETURN(const auto order, ResolveAxes(given, x.rank()));
  if (order.size() != x.shape.size())
    return Invalid("its order leaves out an axis");
  return call.Yield(Transposed(x, order));
}

template <absl::StatusOr<Tensor> (*kLayer)(const Context&, const Tensor&,
                                           const Elements&)>
absl::Status RunWithList(Call& call) {
  SM_ASSIGN_OR_RETURN(const Elements list, call.List(1));
  return call.Yield(kLayer(call.context, call.input(0), list));
}

absl::Status RunShape(Call& call) {
  const Tensor& x =
      call.input(0).items ? *call.input(0).items->front() : call.input(0);
  return call.Yield(Tensor({x.rank()}, Sizes(x)));
}

absl::Status RunRank(Call& call) {
  return call.Yield(Tensor({}, {Element::Integer(call.input(0).rank())}));
}

absl::Status RunFill(Call& call) {
  SM_ASSIGN_OR_RETURN(const Elements sizes, call.List(0));
  if (call.input(1).size() != 1) return Invalid("its value must be one number");
  return call.Yield(Fill(call.context, sizes, call.input(1)));
}

absl::Status RunZerosLike(Call& call) {
  return call.Yield(ShapedLike(call.input(0), Elements(call.input(0).size())));
}

absl::Status RunRange(Call& call) {
  Elements given;
  for (const size_t i : {0, 1, 2}) {
    SM_ASSIGN_OR_RETURN(const Elements list, call.List(i));
    if (list.size() != 1) return Invalid("each input must be one number");
    given.push_back(list[0]);
  }
  return call.Yield(MakeRange(call.context, given[0], given[1], given[2]));
}

// Its inputs are the indices, the depth, and the values for on and off.
absl::Status RunOneHot(Call& call) {
  const Tensor& x = call.input(0);
  SM_ASSIGN_OR_RETURN(const auto depth, call.Integers(1));
  if (depth.size() != 1) return Invalid("its depth must be one number");
  SM_RETURN_IF_ERROR(call.context.CheckSize(depth));
  SM_ASSIGN_OR_RETURN(
      const int axis,
      ResolveAxis(OrDefault(call.table().options_as_OneHot()).first(),
                  x.rank() + 1));
  SM_ASSIGN_OR_RETURN(const Tensor indices, Unsqueeze(call.context, x, {axis}));
  Tensor places(depth, AsElements(Steps(depth[0], 1)));
  places.shape.resize(x.rank() + 1 - axis, 1);
  SM_ASSIGN_OR_RETURN(
      const Tensor is_on,
      ApplyPredicate(call.context, Predicate::kEqual, indices, places));
  return call.Yield(
      ChooseWhere(call.context, is_on, call.input(2), call.input(3)));
}

// The two halves of a dilated convolution. Their inputs are [batch, axes...,
// rest...], a block size for each of those axes, and two margins for each.
struct Blocks {
  Shape sizes;
  Shape margins;
};

absl::StatusOr<Blocks> ReadBlocks(const Call& call) {
  Blocks blocks;
  SM_ASSIGN_OR_RETURN(blocks.sizes, call.Integers(1));
  SM_ASSIGN_OR_RETURN(blocks.margins, call.Integers(2));
  const Tensor& x = call.input(0);
  SM_RETURN_IF_ERROR(call.context.CheckSize(blocks.sizes));
  if (blocks.sizes.size() >= x.shape.size() || Count(blocks.sizes) == 0 ||
      x.size() == 0 || blocks.margins.size() != 2 * blocks.sizes.size())
    return Invalid("its blocks do not fit shape ", ShapeName(x.shape));
  if (x.time) return MixesSteps("it deals the time axis out over a batch");
  return blocks;
}

absl::Status RunSpaceToBatch(Call& call) {
  SM_ASSIGN_OR_RETURN(const Blocks blocks, ReadBlocks(call));
  const int count = static_cast<int>(blocks.sizes.size());
  Tensor x = call.input(0);
  for (int i = 0; i < count; ++i) {
    const int64_t* margins = &blocks.margins[size_t{2} * i];
    SM_ASSIGN_OR_RETURN(
        x, PadAxis(call.context, x, i + 1,
                   {margins[0], margins[1], PadMode::kConstant, {}}));
    if (x.shape[i + 1] % blocks.sizes[i] != 0)
      return Invalid("its blocks do not divide its input");
  }
  Offsets offsets = OffsetsOf(x.shape);
  const Shape strides = Strides(x.shape);
  Shape shape = x.shape;
  for (int i = 0; i < count; ++i) {
    shape[0] *= blocks.sizes[i];
    shape[i + 1] /= blocks.sizes[i];
    offsets[2 * i + 1] = Steps(shape[i + 1], blocks.sizes[i] * strides[i + 1]);
    offsets.insert(offsets.begin() + i, Steps(blocks.sizes[i], strides[i + 1]));
  }
  return call.Yield(Tensor(shape, Pick(x.elements(), offsets)));
}

absl::Status RunBatchToSpace(Call& call) {
  SM_ASSIGN_OR_RETURN(const Blocks blocks, ReadBlocks(call));
  const Tensor& x = call.input(0);
  if (x.shape[0] % Count(blocks.sizes) != 0)
    return Invalid("its blocks do not divide its batch");
  Offsets offsets = OffsetsOf(x.shape);
  offsets[0].resize(x.shape[0] / Count(blocks.sizes));
  int64_t phase_stride = x.size();
  for (size_t i = 0; i < blocks.sizes.size(); ++i) {
    const int64_t size = blocks.sizes[i];
    const int64_t front = blocks.margins[2 * i];
    const int64_t back = blocks.margins[2 * i + 1];
    if (front < 0 || back < 0) return Invalid("a crop is negative");
    phase_stride /= size;
    std::vector<int64_t> places;
    for (int64_t at = front; at < x.shape[i + 1] * size - back; ++at)
      places.push_back(offsets[i + 1][at / size] + at % size * phase_stride);
    offsets[i + 1] = std::move(places);
  }
  return call.Yield(Pick(x, offsets));
}

}  // namespace

std::vector<Operator> ReshapingOperators() {
  constexpr auto kMoves = Operator::Kind::kMoves;
  constexpr auto kOther = Operator::Kind::kOther;
  return {
      {22, "RESHAPE", RunReshape, 1, kMoves},
      {43, "SQUEEZE", RunSqueeze, 1, kMoves},
      {70, "EXPAND_DIMS", RunExpandDims, 2, kMoves},
      {39, "TRANSPOSE", RunTranspose, 2, kMoves},
      {69, "TILE", RunWithList<Repeat>, 2, kMoves},
      {130, "BROADCAST_TO", RunWithList<Expand>, 2, kMoves},
      {38, "SPACE_TO_BATCH_ND", RunSpaceToBatch, 3, kMoves},
      {37, "BATCH_TO_SPACE_ND", RunBatchToSpace, 3, kMoves},
      {77, "SHAPE", RunShape, 1, kOther},
      {110, "RANK", RunRank, 1, kOther},
      {94, "FILL", RunFill, 2, kMoves},
      {93, "ZEROS_LIKE", RunZerosLike, 1, kMoves},
      {96, "RANGE", RunRange, 3, kOther},
      {85, "ONE_HOT", RunOneHot, 4},
  };
}

}  // namespace sparse_matmul::internal::importer::tflite_reader
