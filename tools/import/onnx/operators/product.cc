// MatMul, Gemm and Einsum, each as a sum of products over labelled axes.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "layers/limits.h"
#include "numerics/platform/errors.h"
#include "numerics/platform/status_macros.h"
#include "tools/import/onnx/broadcast.h"
#include "tools/import/onnx/operators.h"
#include "tools/import/onnx/time_axis.h"

namespace sparse_matmul::internal::onnx_import {
namespace {

// A tensor with one character for each axis.
struct Labelled {
  // It has the axis, and is not broadcast along it.
  bool Spans(char label) const {
    const size_t axis = labels.find(label);
    return axis != std::string::npos && tensor.FullShape()[axis] != 1;
  }

  Tensor tensor;
  std::string labels;
};

using Sizes = std::map<char, int64_t>;

bool Contains(const std::string& labels, char label) {
  return labels.find(label) != std::string::npos;
}

// Labels for leading axes, which line up from the right. None is a letter.
std::string BatchLabels(int count) {
  std::string labels;
  for (int i = count; i > 0; --i) labels += static_cast<char>(i);
  return labels;
}

Shape ShapeOf(const std::string& labels, const Sizes& sizes) {
  Shape shape;
  for (const char label : labels) shape.push_back(sizes.at(label));
  return shape;
}

// The elements of `x`, with its axes in the given order.
Elements Arrange(const Labelled& x, const std::string& order,
                 const Sizes& sizes) {
  const Shape strides = Strides(x.tensor.shape);
  Offsets offsets;
  for (const char label : order) {
    offsets.push_back(Steps(
        sizes.at(label), x.Spans(label) ? strides[x.labels.find(label)] : 0));
  }
  return Pick(x.tensor.elements(), offsets);
}

// The size of each axis in one frame.
absl::StatusOr<Sizes> MeasureAxes(const Labelled& a, const Labelled& b,
                                  const std::string& result) {
  Sizes sizes;
  Sizes full_sizes;
  for (const Labelled* x : {&a, &b}) {
    if (x->labels.size() != x->tensor.shape.size()) {
      return Invalid("an input has the wrong number of axes");
    }
    if (x->tensor.size() == 0) return Invalid("an input is empty");
    const Shape full = x->tensor.FullShape();
    for (size_t axis = 0; axis < full.size(); ++axis) {
      const char label = x->labels[axis];
      if (x->labels.find(label) != axis) return Invalid("it takes a diagonal");
      const int64_t known = full_sizes.emplace(label, full[axis]).first->second;
      if (known != full[axis] &&
          (std::min(known, full[axis]) != 1 || !Contains(result, label))) {
        return Invalid("shapes ", ShapeName(a.tensor.shape), " and ",
                       ShapeName(b.tensor.shape), " cannot be multiplied");
      }
      sizes[label] = std::max(sizes[label], x->tensor.shape[axis]);
    }
  }
  for (size_t axis = 0; axis < result.size(); ++axis) {
    if (sizes.count(result[axis]) == 0 || result.find(result[axis]) != axis) {
      return Invalid("its equation is not valid");
    }
  }
  return sizes;
}

absl::StatusOr<std::optional<TimeAxis>> TimeIn(const std::string& result,
                                               const Labelled& x) {
  std::optional<TimeAxis> time = x.tensor.time;
  if (time) {
    const char label = x.labels[time->axis];
    if (!Contains(result, label))
      return MixesSteps("it sums over the time axis");
    time->axis = static_cast<int>(result.find(label));
  }
  return time;
}

// Multiplies `x` by `w`, and sums over the labels that `result` lacks.
absl::StatusOr<Tensor> Contract(const Call& call, Labelled x, Labelled w,
                                const std::string& result) {
  if (!w.tensor.is_constant()) std::swap(x, w);
  SM_ASSIGN_OR_RETURN(const Sizes sizes, MeasureAxes(x, w, result));
  SM_ASSIGN_OR_RETURN(const auto x_time, TimeIn(result, x));
  SM_ASSIGN_OR_RETURN(const auto w_time, TimeIn(result, w));
  SM_ASSIGN_OR_RETURN(const auto time, CommonTime(x_time, w_time));
  std::string positions;
  std::string groups;
  std::string rows;
  std::string cols;
  for (const char label : result) {
    (!w.Spans(label) ? positions : x.Spans(label) ? groups : rows) += label;
  }
  for (const char label : x.labels + w.labels) {
    if (!Contains(result + cols, label)) cols += label;
  }
  const std::string order = positions + groups + rows;
  const Shape shape = ShapeOf(order, sizes);
  SM_RETURN_IF_ERROR(call.CheckSize(shape));

  Elements y;
  if (w.tensor.is_constant()) {
    SM_RETURN_IF_ERROR(call.CheckSize(ShapeOf(groups + rows + cols, sizes)));
    SM_RETURN_IF_ERROR(
        call.CheckSize(ShapeOf(positions + groups + cols, sizes)));
    const Weights weights{Count(ShapeOf(groups, sizes)),
                          Count(ShapeOf(rows, sizes)),
                          Count(ShapeOf(cols, sizes)),
                          Floats(Arrange(w, groups + rows + cols, sizes)),
                          {}};
    SM_ASSIGN_OR_RETURN(
        y, call.emitter.Multiply(weights,
                                 Arrange(x, positions + groups + cols, sizes)));
  } else {
    SM_RETURN_IF_ERROR(CheckShape(ShapeOf(order + cols, sizes), kMaxDimension));
    const Elements terms = call.emitter.Apply(BinaryFunction::kMultiply,
                                              Arrange(x, order + cols, sizes),
                                              Arrange(w, order + cols, sizes));
    y = call.emitter.Reduce(Reduction::kSum, terms, Count(shape));
  }
  return Tensor(ShapeOf(result, sizes),
                Arrange({{shape, std::move(y)}, order}, result, sizes), time);
}

absl::Status RunMatMul(Call& call) {
  const Tensor& a = call.input(0);
  const Tensor& b = call.input(1);
  const std::string m = a.rank() > 1 ? "m" : "";
  const std::string n = b.rank() > 1 ? "n" : "";
  SM_ASSIGN_OR_RETURN(
      Tensor y,
      Contract(call, {a, BatchLabels(a.rank() - 2) + m + "k"},
               {b, BatchLabels(b.rank() - 2) + "k" + n},
               BatchLabels(std::max(a.rank(), b.rank()) - 2) + m + n));
  return call.Yield(std::move(y));
}

absl::Status RunGemm(Call& call) {
  const FileNode& node = call.node;
  const auto scaled = [&](const Tensor& x, const char* attribute) {
    return ShapedLike(
        x, call.emitter.Apply(BinaryFunction::kMultiply, x.elements(),
                              node.Number(attribute, 1)));
  };
  // From opset 29, the first input may be a vector, or have leading axes.
  const int rank = call.opset >= 29 ? call.input(0).rank() : 2;
  const std::string batch = BatchLabels(rank - 2);
  const std::string m = rank > 1 ? "m" : "";
  SM_ASSIGN_OR_RETURN(
      Tensor y,
      Contract(call,
               {call.input(0),
                batch + (node.Integer("transA", 0) != 0 ? "k" + m : m + "k")},
               {call.input(1), node.Integer("transB", 0) != 0 ? "nk" : "kn"},
               batch + m + "n"));
  y = scaled(y, "alpha");
  if (call.has(2) && node.Number("beta", 1) != 0) {
    SM_ASSIGN_OR_RETURN(y, Combine(call, BinaryFunction::kAdd, y,
                                   scaled(call.input(2), "beta")));
  }
  return call.Yield(std::move(y));
}

absl::Status RunEinsum(Call& call) {
  const std::string equation =
      absl::StrReplaceAll(call.node.String("equation", ""), {{" ", ""}});
  const std::vector<std::string> sides = absl::StrSplit(equation, "->");
  const std::vector<std::string> terms = absl::StrSplit(sides[0], ',');
  if (sides.size() > 2 || terms.size() != call.inputs.size() ||
      !call.has(terms.size() - 1)) {
    return Invalid("its equation is not valid");
  }
  const auto expand = [](const std::string& term, int axes) {
    return absl::StrReplaceAll(term, {{"...", BatchLabels(axes)}});
  };
  // With one input, the other factor is 1.
  Labelled factors[2] = {{}, {{{}, {Element::Number(1)}}, ""}};
  int batch_axes = 0;
  for (size_t i = 0; i < terms.size(); ++i) {
    const int unnamed =
        call.input(i).rank() - static_cast<int>(expand(terms[i], 0).size());
    factors[i] = {call.input(i), expand(terms[i], unnamed)};
    batch_axes = std::max(batch_axes, unnamed);
  }
  std::string result = sides.back();
  if (sides.size() == 1) {
    // The result has the letters that appear once, in alphabetical order.
    result.clear();
    for (const char label : equation) {
      if (absl::ascii_isalpha(label) &&
          equation.find(label) == equation.rfind(label)) {
        result += label;
      }
    }
    std::sort(result.begin(), result.end());
    result.insert(0, "...");
  }
  SM_ASSIGN_OR_RETURN(Tensor y, Contract(call, factors[0], factors[1],
                                         expand(result, batch_axes)));
  return call.Yield(std::move(y));
}

}  // namespace

std::vector<Operator> ProductOperators() {
  return {
      {"MatMul", RunMatMul, 2, 2},
      {"Gemm", RunGemm, 2, 3, "alpha beta transA transB"},
      {"Einsum", RunEinsum, 1, 2, "equation"},
  };
}

}  // namespace sparse_matmul::internal::onnx_import
