#include "tools/import/onnx/shape_rules.h"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_split.h"
#include "layers/limits.h"
#include "numerics/platform/status_macros.h"

namespace sparse_matmul::internal::onnx_import {
namespace {

// A rule need not notice that a node is invalid, since the model is then
// refused whatever it says. It only has to stay within its arrays.
using Answer = absl::StatusOr<OutputShapes>;

absl::Status Unknown() { return absl::UnknownError(""); }

OutputShapes One(Shape shape, bool is_new = true) {
  return {{std::move(shape)}, is_new};
}

absl::StatusOr<std::vector<int64_t>> Integers(const Call& call,
                                              const char* attribute, size_t i) {
  if (call.has(i) && IsHollow(call.input(i))) return Unknown();
  return call.Integers(attribute, i);
}

// The axes that input `i` names, or else the first `count`.
absl::StatusOr<std::vector<int>> Axes(const Call& call, size_t i,
                                      size_t count) {
  SM_ASSIGN_OR_RETURN(std::vector<int64_t> axes, Integers(call, "axes", i));
  if (axes.empty()) axes = Steps(static_cast<int64_t>(count), 1);
  return ResolveAxes(axes, call.input(0).rank());
}

absl::StatusOr<int> Axis(const Call& call) {
  return ResolveAxis(call.node.Integer("axis", 0), call.input(0).rank());
}

Shape Broadcast(Shape a, Shape b) {
  if (a.size() < b.size()) std::swap(a, b);
  std::transform(b.rbegin(), b.rend(), a.rbegin(), a.rbegin(),
                 [](int64_t x, int64_t y) { return x == 1 ? y : x; });
  return a;
}

Answer Elementwise(const Call& call) { return One(call.input(0).shape); }

Answer PassedOn(const Call& call) { return One(call.input(0).shape, false); }

Answer Cast(const Call& call) {
  return One(call.input(0).shape,
             KindOfType(call.node.Integer("to", 0)) == NumberKind::kInteger);
}

Answer Broadcasting(const Call& call) {
  Shape shape;
  for (const Tensor* x : call.inputs) shape = Broadcast(shape, x->shape);
  return One(shape, call.inputs.size() > 1);
}

// The scale and the bias are broadcast, and may be larger than the input.
Answer Normalization(const Call& call) {
  const Shape shape = Broadcast(call.input(0).shape, call.input(1).shape);
  return One(call.has(2) ? Broadcast(shape, call.input(2).shape) : shape);
}

Answer Expand(const Call& call) {
  SM_ASSIGN_OR_RETURN(const Shape sizes, Integers(call, "", 1));
  const Shape shape = Broadcast(call.input(0).shape, sizes);
  SM_RETURN_IF_ERROR(CheckShape(shape, kMaxDenseWeights));
  return One(shape, Count(shape) != Count(call.input(0).shape));
}

Answer Tile(const Call& call) {
  SM_ASSIGN_OR_RETURN(Shape shape, Integers(call, "", 1));
  if (shape.size() != call.input(0).shape.size()) return Unknown();
  for (size_t i = 0; i < shape.size(); ++i) shape[i] *= call.input(0).shape[i];
  return One(shape);
}

// Its elements are shared with its lead.
Answer ConstantOfShape(const Call& call) {
  SM_ASSIGN_OR_RETURN(const Shape shape, Integers(call, "", 0));
  return One(shape, false);
}

Answer Range(const Call& call) {
  for (const Tensor* x : call.inputs) {
    if (x->size() != 1) return Unknown();
  }
  const auto input = [&](int i) {
    return call.input(i).elements()[0].number();
  };
  if (input(2) == 0) return Unknown();
  return One({ToInteger(std::ceil((input(1) - input(0)) / input(2)))});
}

Answer Transpose(const Call& call) {
  const Tensor& x = call.input(0);
  SM_ASSIGN_OR_RETURN(const std::vector<int> order,
                      ResolveAxes(call.node.Integers("perm"), x.rank()));
  Shape shape(x.shape.rbegin(), x.shape.rend());
  for (size_t i = 0; i < order.size(); ++i) shape[i] = x.shape[order[i]];
  return One(shape);
}

Answer Reduce(const Call& call) {
  const Tensor& x = call.input(0);
  const bool none = call.node.Integer("noop_with_empty_axes", 0) != 0;
  SM_ASSIGN_OR_RETURN(const auto axes, Axes(call, 1, none ? 0 : x.rank()));
  Shape shape;
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (std::count(axes.begin(), axes.end(), axis) == 0) {
      shape.push_back(x.shape[axis]);
    } else if (call.node.Integer("keepdims", 1) != 0) {
      shape.push_back(1);
    }
  }
  return One(shape);
}

Answer MatMul(const Call& call) {
  const Shape& a = call.input(0).shape;
  const Shape& b = call.input(1).shape;
  const auto batch = [](const Shape& x) {
    return x.size() > 2 ? Shape(x.begin(), x.end() - 2) : Shape();
  };
  Shape shape = Broadcast(batch(a), batch(b));
  if (a.size() > 1) shape.push_back(a[a.size() - 2]);
  if (b.size() > 1) shape.push_back(b.back());
  return One(shape);
}

Answer Gemm(const Call& call) {
  const Shape& a = call.input(0).shape;
  const Shape& b = call.input(1).shape;
  if (a.size() != 2 || b.size() != 2) return Unknown();
  const Shape shape = {a[call.node.Integer("transA", 0) != 0 ? 1 : 0],
                       b[call.node.Integer("transB", 0) != 0 ? 0 : 1]};
  return One(call.has(2) ? Broadcast(shape, call.input(2).shape) : shape);
}

Answer Concat(const Call& call) {
  SM_ASSIGN_OR_RETURN(const int axis, Axis(call));
  Shape shape = call.input(0).shape;
  shape[axis] = 0;
  for (const Tensor* part : call.inputs) {
    if (part->shape.size() != shape.size()) return Unknown();
    shape[axis] += part->shape[axis];
  }
  return One(shape);
}

Answer Gather(const Call& call) {
  SM_ASSIGN_OR_RETURN(const int axis, Axis(call));
  Shape shape = call.input(0).shape;
  const Shape& indices = call.input(1).shape;
  shape.insert(shape.erase(shape.begin() + axis), indices.begin(),
               indices.end());
  return One(shape);
}

Answer Split(const Call& call) {
  SM_ASSIGN_OR_RETURN(const int axis, Axis(call));
  SM_ASSIGN_OR_RETURN(const Shape sizes, Integers(call, "split", 1));
  const auto parts = static_cast<int64_t>(call.node.outputs.size());
  if (!sizes.empty() && sizes.size() != call.node.outputs.size()) {
    return Unknown();
  }
  const int64_t total = call.input(0).shape[axis];
  OutputShapes outputs;
  for (int64_t i = 0; i < parts; ++i) {
    const int64_t even = (total + parts - 1) / parts;
    outputs.shapes.emplace_back(call.input(0).shape)[axis] =
        sizes.empty() ? std::min(even, total - i * even) : sizes[i];
  }
  return outputs;
}

Answer Slice(const Call& call) {
  SM_ASSIGN_OR_RETURN(const auto starts, Integers(call, "starts", 1));
  SM_ASSIGN_OR_RETURN(const auto ends, Integers(call, "ends", 2));
  SM_ASSIGN_OR_RETURN(const auto axes, Axes(call, 3, starts.size()));
  SM_ASSIGN_OR_RETURN(auto steps, Integers(call, "", 4));
  steps.resize(axes.size(), 1);
  if (starts.size() != axes.size() || ends.size() != axes.size()) {
    return Unknown();
  }
  Shape shape = call.input(0).shape;
  for (size_t i = 0; i < axes.size(); ++i) {
    if (steps[i] == 0) return Unknown();
    const int64_t size = shape[axes[i]];
    const int64_t back = steps[i] < 0 ? 1 : 0;
    const auto bound = [&](int64_t index, int64_t low) {
      return std::min(std::max(index < 0 ? index + size : index, low),
                      size - back);
    };
    const int64_t span = bound(ends[i], -back) - bound(starts[i], 0);
    shape[axes[i]] = (span + steps[i] + 2 * back - 1) / steps[i];
  }
  return One(shape, !axes.empty());
}

Answer Pad(const Call& call) {
  Shape shape = call.input(0).shape;
  SM_ASSIGN_OR_RETURN(const auto pads, Integers(call, "pads", 1));
  SM_ASSIGN_OR_RETURN(const auto axes, Axes(call, 3, shape.size()));
  if (pads.size() != 2 * axes.size()) return Unknown();
  for (size_t i = 0; i < axes.size(); ++i) {
    shape[axes[i]] += pads[i] + pads[axes.size() + i];
  }
  return One(shape, pads != std::vector<int64_t>(pads.size()));
}

struct Rule {
  Answer (*apply)(const Call&);
  bool ignores_time;  // A time axis changes neither the shapes nor the count.
  const char* types;
};

constexpr Rule kRules[] = {
    {Elementwise, true,
     "Abs BatchNormalization Ceil Celu Clip Cos CumSum Elu Erf Exp Floor Gelu "
     "GroupNormalization HardSigmoid HardSwish InstanceNormalization LeakyRelu "
     "Log LogSoftmax Mish Neg Not Reciprocal Relu Round ScatterND Selu Sigmoid "
     "Sign Sin Softmax Softplus Softsign Sqrt Swish Tanh"},
    {Broadcasting, true,
     "Add And Div Equal Greater GreaterOrEqual Less LessOrEqual Max Mean Min "
     "Mod Mul Or Pow PRelu Sub Sum Where Xor"},
    {Normalization, true, "LayerNormalization RMSNormalization"},
    {Reduce, true,
     "ReduceL1 ReduceL2 ReduceLogSumExp ReduceMax ReduceMean ReduceMin "
     "ReduceProd ReduceSum ReduceSumSquare"},
    {PassedOn, true, "CastLike Dropout Identity"},
    {Cast, true, "Cast"},
    {Expand, true, "Expand"},
    {Gemm, true, "Gemm"},
    {MatMul, true, "MatMul"},
    {Tile, true, "Tile"},
    {Transpose, true, "Transpose"},
    {Concat, false, "Concat"},
    {ConstantOfShape, false, "ConstantOfShape"},
    {Gather, false, "Gather"},
    {Pad, false, "Pad"},
    {Range, false, "Range"},
    {Slice, false, "Slice"},
    {Split, false, "Split"},
};

const Rule* FindRule(const std::string& type) {
  static const auto* const kByType = [] {
    auto* rules = new std::map<std::string, const Rule*>;
    for (const Rule& rule : kRules) {
      for (const auto name : absl::StrSplit(rule.types, ' ')) {
        rules->emplace(name, &rule);
      }
    }
    return rules;
  }();
  const auto found = kByType->find(type);
  return found == kByType->end() ? nullptr : found->second;
}

}  // namespace

std::optional<OutputShapes> ForeseeShapes(const Call& call,
                                          bool may_have_time) {
  const Rule* rule = FindRule(call.node.type);
  if (rule == nullptr || (may_have_time && !rule->ignores_time)) {
    return std::nullopt;
  }
  Answer answer = rule->apply(call);
  if (!answer.ok()) return std::nullopt;
  // As Call::CheckSize, whose message says more than a total's would.
  int64_t given = 0;
  for (const Tensor* x : call.inputs)
    given += x == nullptr ? 0 : Count(x->shape);
  const int64_t limit = std::clamp(given, kMaxOnnxTensor, kMaxDenseWeights);
  for (const Shape& shape : answer->shapes) {
    if (!CheckShape(shape, limit).ok() || Count(shape) == 0) {
      return std::nullopt;
    }
  }
  return *std::move(answer);
}

}  // namespace sparse_matmul::internal::onnx_import
