// Lists of tensors, whose length is known on import.

#include <cstdint>
#include <memory>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "numerics/platform/errors.h"
#include "numerics/platform/status_macros.h"
#include "tools/import/front/layers/constants.h"
#include "tools/import/front/layers/indexing.h"
#include "tools/import/front/layers/joining.h"
#include "tools/import/front/layers/reshaping.h"
#include "tools/import/front/run_layer.h"
#include "tools/import/front/time/time_axis.h"
#include "tools/import/onnx/operators.h"

namespace sparse_matmul::internal::importer::onnx_reader {
namespace {

// Each change copies the list.
constexpr int64_t kMostItems = 4096;

absl::Status CheckCount(int64_t count) {
  if (count <= kMostItems) return absl::OkStatus();
  return Invalid("its list has more than ", kMostItems, " tensors");
}

absl::Status YieldList(Call& call, Tensor::List items) {
  SM_RETURN_IF_ERROR(CheckCount(static_cast<int64_t>(items.size())));
  Tensor list;
  list.items = std::make_shared<const Tensor::List>(std::move(items));
  return call.Yield(std::move(list));
}

absl::StatusOr<Tensor::List> ReadList(const Call& call) {
  if (!call.input(0).items) return Invalid("its first input is no list");
  return *call.input(0).items;
}

// That which input `i` gives among `places`, or else the last.
absl::StatusOr<int64_t> ReadPlace(const Call& call, size_t i,
                                  const Tensor::List& list, int64_t places) {
  SM_ASSIGN_OR_RETURN(
      const double given,
      call.Number("position", i, static_cast<double>(places - 1)));
  int64_t place = ToInteger(given);
  if (place < 0) place += static_cast<int64_t>(list.size());
  if (place >= 0 && place < places) return place;
  return Invalid("index ", given, " is out of range");
}

absl::Status RunConstruct(Call& call) {
  Tensor::List items;
  for (const Tensor* x : call.inputs)
    items.push_back(std::make_shared<Tensor>(*x));
  return YieldList(call, std::move(items));
}

absl::Status RunInsert(Call& call) {
  SM_ASSIGN_OR_RETURN(Tensor::List list, ReadList(call));
  SM_ASSIGN_OR_RETURN(
      const int64_t place,
      ReadPlace(call, 2, list, static_cast<int64_t>(list.size()) + 1));
  list.insert(list.begin() + place, std::make_shared<Tensor>(call.input(1)));
  return YieldList(call, std::move(list));
}

template <bool kErases>
absl::Status RunAt(Call& call) {
  SM_ASSIGN_OR_RETURN(Tensor::List list, ReadList(call));
  SM_ASSIGN_OR_RETURN(
      const int64_t place,
      ReadPlace(call, 1, list, static_cast<int64_t>(list.size())));
  if (!kErases) return call.Yield(*list[place]);
  list.erase(list.begin() + place);
  return YieldList(call, std::move(list));
}

absl::Status RunLength(Call& call) {
  SM_ASSIGN_OR_RETURN(const Tensor::List list, ReadList(call));
  return call.Yield(WithType({{}, {Element::Integer(list.size())}}, kInt64));
}

absl::Status RunSplit(Call& call) {
  const Tensor& x = call.input(0);
  SM_ASSIGN_OR_RETURN(const int axis,
                      ResolveAxis(call.node.Integer("axis", 0), x.rank()));
  if (x.has_time_on(axis)) return LosesTime("it splits the time axis");
  SM_ASSIGN_OR_RETURN(std::vector<int64_t> sizes, call.Integers("split", 1));
  if (!call.has(1) || call.input(1).rank() == 0) {
    const int64_t each = sizes.empty() ? 1 : sizes[0];
    if (each < 1) return Invalid("its parts have a size of ", each);
    sizes.assign(x.shape[axis] / each, each);
    if (x.shape[axis] % each != 0) sizes.push_back(x.shape[axis] % each);
  }
  const auto count = static_cast<int64_t>(sizes.size());
  SM_RETURN_IF_ERROR(CheckCount(count));
  SM_ASSIGN_OR_RETURN(std::vector<Tensor> parts,
                      SplitAxis(x, axis, count, sizes));
  Tensor::List items;
  for (Tensor& part : parts) {
    if (!call.has(1) && call.node.Integer("keepdims", 1) == 0) {
      SM_ASSIGN_OR_RETURN(part, Squeeze(call.context, part, {axis}));
    }
    items.push_back(std::make_shared<Tensor>(WithType(part, TypeOf(x))));
  }
  return YieldList(call, std::move(items));
}

absl::Status RunConcat(Call& call) {
  SM_ASSIGN_OR_RETURN(const Tensor::List list, ReadList(call));
  if (list.empty() || !call.node.Has("axis"))
    return Invalid("it has no tensors, or no axis");
  const int64_t given = call.node.Integer("axis", 0);
  std::vector<Tensor> parts;
  for (const auto& item : list) {
    parts.push_back(*item);
    if (call.node.Integer("new_axis", 0) == 0) continue;
    SM_ASSIGN_OR_RETURN(parts.back(), Unsqueeze(call.context, *item, {given}));
  }
  SM_ASSIGN_OR_RETURN(const int axis, ResolveAxis(given, parts[0].rank()));
  LayerInputs inputs;
  for (const Tensor& part : parts) inputs.push_back(&part);
  const auto join =
      [&](Context& context,
          const LayerInputs& each) -> absl::StatusOr<std::vector<Tensor>> {
    SM_ASSIGN_OR_RETURN(const Tensor y, Concatenate(context, each, axis));
    return std::vector{WithType(y, TypeOf(parts[0]))};
  };
  return RunLayer(call.context, inputs, join, call.outputs);
}

}  // namespace

std::vector<Operator> SequenceOperators() {
  constexpr int kMakes = Operator::kSetsType | Operator::kTakesLengths;
  constexpr int kReads = kMakes | Operator::kTakesList;
  return {
      {"SequenceEmpty", RunConstruct, 0, 0, "dtype", kMakes},
      {"SequenceConstruct", RunConstruct, 1, Operator::kAny, "", kMakes},
      {"SplitToSequence", RunSplit, 1, 2, "axis keepdims", kMakes},
      {"SequenceInsert", RunInsert, 2, 3, "", kReads},
      {"SequenceErase", RunAt<true>, 1, 2, "", kReads},
      {"SequenceAt", RunAt<false>, 2, 2, "", kReads},
      {"SequenceLength", RunLength, 1, 1, "", kReads},
      {"ConcatFromSequence", RunConcat, 1, 1, "axis new_axis", kReads},
  };
}

}  // namespace sparse_matmul::internal::importer::onnx_reader
