#include "tools/import/front/layers/product.h"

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
#include "layers/model/ops/operations.h"
#include "numerics/platform/errors.h"
#include "numerics/platform/status_macros.h"
#include "tools/import/front/time/time_axis.h"

namespace sparse_matmul::internal::importer {
namespace {

using AxisSizes = std::map<char, int64_t>;

bool Contains(const std::string& labels, char label) {
  return labels.find(label) != std::string::npos;
}

Shape ShapeOf(const std::string& labels, const AxisSizes& sizes) {
  Shape shape;
  for (const char label : labels) shape.push_back(sizes.at(label));
  return shape;
}

// The elements of `x`, with its axes in the given order.
Elements Arrange(const Labelled& x, const std::string& order,
                 const AxisSizes& sizes) {
  const Shape strides = Strides(x.tensor.shape);
  Offsets offsets;
  for (const char label : order) {
    offsets.push_back(Steps(
        sizes.at(label), x.Spans(label) ? strides[x.labels.find(label)] : 0));
  }
  return Pick(x.tensor.elements(), offsets);
}

// The size of each axis in one frame.
absl::StatusOr<AxisSizes> MeasureAxes(const Labelled& a, const Labelled& b,
                                      const std::string& result) {
  AxisSizes sizes;
  AxisSizes full_sizes;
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

// Of the axes of `result` that `x` spans and `other` does not.
int64_t CountOwn(const Labelled& x, const Labelled& other,
                 const std::string& result, const AxisSizes& sizes) {
  int64_t count = 1;
  for (const char label : result) {
    if (x.Spans(label) && !other.Spans(label)) count *= sizes.at(label);
  }
  return count;
}

}  // namespace

absl::StatusOr<Tensor> FullyConnected(const Context& context, const Tensor& x,
                                      const Weights& weights) {
  if (x.rank() == 0 || x.size() == 0 ||
      x.shape.back() != weights.groups * weights.cols) {
    return Invalid("its weights do not fit its input, of shape ",
                   ShapeName(x.shape));
  }
  if (x.has_time_on(x.rank() - 1))
    return MixesSteps("it sums over the time axis");
  SM_ASSIGN_OR_RETURN(Elements y,
                      context.emitter.Multiply(weights, x.elements()));
  Shape shape = x.shape;
  shape.back() = weights.groups * weights.rows;
  return Tensor(shape, std::move(y), x.time);
}

absl::StatusOr<Tensor> MultiplyMatrices(const Context& context, const Tensor& a,
                                        const Tensor& b) {
  const std::string m = a.rank() > 1 ? "m" : "";
  const std::string n = b.rank() > 1 ? "n" : "";
  return SumProducts(context, {a, BatchLabels(a.rank() - 2) + m + "k"},
                     {b, BatchLabels(b.rank() - 2) + "k" + n},
                     BatchLabels(std::max(a.rank(), b.rank()) - 2) + m + n);
}

absl::StatusOr<Tensor> Einsum(const Context& context, const std::string& text,
                              const LayerInputs& inputs) {
  const std::string equation = absl::StrReplaceAll(text, {{" ", ""}});
  const std::vector<std::string> sides = absl::StrSplit(equation, "->");
  const std::vector<std::string> terms = absl::StrSplit(sides[0], ',');
  if (sides.size() > 2 || terms.size() != inputs.size() || terms.size() > 2 ||
      inputs.back() == nullptr) {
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
        inputs[i]->rank() - static_cast<int>(expand(terms[i], 0).size());
    factors[i] = {*inputs[i], expand(terms[i], unnamed)};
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
  return SumProducts(context, factors[0], factors[1],
                     expand(result, batch_axes));
}

std::string BatchLabels(int count) {
  std::string labels;
  for (int i = count; i > 0; --i) labels += static_cast<char>(i);
  return labels;
}

absl::StatusOr<Tensor> SumProducts(const Context& context, Labelled x,
                                   Labelled w, const std::string& result) {
  SM_ASSIGN_OR_RETURN(const AxisSizes sizes, MeasureAxes(x, w, result));
  // What only `w` spans is computed a vector at a time.
  constexpr int64_t kVector = 8;
  const int64_t own = CountOwn(w, x, result, sizes);
  if (!w.tensor.is_constant() &&
      (x.tensor.is_constant() ||
       own < std::min(kVector, CountOwn(x, w, result, sizes)))) {
    std::swap(x, w);
  }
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
  const auto count = [&](const std::string& labels) {
    return Count(ShapeOf(labels, sizes));
  };
  const bool contracts = !w.tensor.is_constant() && count(rows) > 1 &&
                         count(cols) > 1 && !context.emitter.merges_rows();
  const std::string order =
      contracts ? groups + positions + rows : positions + groups + rows;
  const Shape shape = ShapeOf(order, sizes);
  SM_RETURN_IF_ERROR(context.CheckSize(shape));

  Elements y;
  if (w.tensor.is_constant()) {
    SM_RETURN_IF_ERROR(context.CheckSize(ShapeOf(groups + rows + cols, sizes)));
    SM_RETURN_IF_ERROR(
        context.CheckSize(ShapeOf(positions + groups + cols, sizes)));
    const Weights weights{count(groups),
                          count(rows),
                          count(cols),
                          Floats(Arrange(w, groups + rows + cols, sizes)),
                          {}};
    SM_ASSIGN_OR_RETURN(
        y, context.emitter.Multiply(
               weights, Arrange(x, positions + groups + cols, sizes)));
  } else if (contracts) {
    const std::string left = groups + positions + cols;
    const std::string right = groups + cols + rows;
    for (const std::string& labels : {left, right, order})
      SM_RETURN_IF_ERROR(CheckShape(ShapeOf(labels, sizes), kMaxDimension));
    y = context.emitter.Multiply(
        Contract{static_cast<int>(count(positions)),
                 static_cast<int>(count(cols)), static_cast<int>(count(rows))},
        Arrange(x, left, sizes), Arrange(w, right, sizes));
  } else {
    SM_RETURN_IF_ERROR(CheckShape(ShapeOf(order + cols, sizes), kMaxDimension));
    const Elements terms = context.emitter.Apply(
        BinaryFunction::kMultiply, Arrange(x, order + cols, sizes),
        Arrange(w, order + cols, sizes));
    y = context.emitter.Reduce(Reduction::kSum, terms, Count(shape));
  }
  return Tensor(ShapeOf(result, sizes),
                Arrange({{shape, std::move(y)}, order}, result, sizes), time);
}

}  // namespace sparse_matmul::internal::importer
