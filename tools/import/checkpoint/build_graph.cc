#include "tools/import/checkpoint/build_graph.h"

#include <cmath>
#include <cstddef>
#include <map>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "absl/types/span.h"
#include "layers/model/graph/graph_builder.h"
#include "numerics/platform/errors.h"
#include "numerics/platform/status_macros.h"

namespace sparse_matmul::internal {
namespace {

// The size of the model's input, if each layer takes what the last one gives.
absl::StatusOr<int> CheckChain(absl::Span<const Layer> layers) {
  const Layer* first = nullptr;
  const Layer* last = nullptr;
  for (const Layer& layer : layers) {
    if (layer.inputs == 0) continue;
    if (last != nullptr && last->outputs != layer.inputs) {
      return Invalid(Describe("layer", layer.name), " takes ", layer.inputs,
                     " values, but ", Describe("layer", last->name),
                     " before it gives ", last->outputs);
    }
    if (first == nullptr) first = &layer;
    last = &layer;
  }
  if (first == nullptr) return Invalid("--layers names no layer with tensors");
  return first->inputs;
}

void Fold(const Affine& affine, Dense& dense) {
  const size_t cols = dense.cols();
  for (size_t row = 0; row < dense.bias.size(); ++row) {
    for (size_t col = 0; col < cols; ++col)
      dense.weights[row * cols + col] *= affine.scale[row];
    dense.bias[row] = dense.bias[row] * affine.scale[row] + affine.shift[row];
  }
}

std::vector<Layer> FoldAffines(std::vector<Layer> layers) {
  std::vector<Layer> folded;
  for (Layer& layer : layers) {
    const auto* affine = std::get_if<Affine>(&layer.operation);
    auto* dense =
        folded.empty() ? nullptr : std::get_if<Dense>(&folded.back().operation);
    if (affine != nullptr && dense != nullptr) {
      Fold(*affine, *dense);
    } else {
      folded.push_back(std::move(layer));
    }
  }
  return folded;
}

Dense SliceRows(const Dense& dense, size_t begin, size_t end) {
  const size_t cols = dense.cols();
  return {
      {dense.weights.data() + begin * cols, dense.weights.data() + end * cols},
      {dense.bias.data() + begin, dense.bias.data() + end}};
}

// Adds the nodes of one layer. Each call operator returns the layer's output.
class NodeWriter {
 public:
  NodeWriter(GraphBuilder& graph, std::string name, int input)
      : graph_(graph), name_(std::move(name)), input_(input) {}

  int operator()(const Dense& dense) { return Product("", dense, input_); }

  int operator()(const Affine& affine) {
    return Add(Multiply(input_, graph_.AddConstant(name_, affine.scale)),
               graph_.AddConstant(name_, affine.shift));
  }

  int operator()(Standardize standardize) {
    const int centred = Subtract(input_, Reduced(Reduction::kMean, input_));
    const int variance = Reduced(Reduction::kMean, Multiply(centred, centred));
    return Divide(centred, Apply(UnaryFunction::kSqrt,
                                 Add(variance, Number(standardize.epsilon))));
  }

  int operator()(const Recurrent& layer) {
    const int state = AddState(".h", layer.state.cols());
    const int next = Step(layer, Product(".ih", layer.input, input_), state);
    graph_.SetNext(state, next);
    return next;
  }

  int operator()(Activation activation) {
    switch (activation.kind) {
      case LayerKind::kRelu6:
        return graph_.AddUnary(name_, {UnaryFunction::kClip, 0, 6}, input_);
      case LayerKind::kLeakyRelu:
        return graph_.AddUnary(
            name_, {UnaryFunction::kLeakyRelu, activation.alpha}, input_);
      case LayerKind::kElu:
        return graph_.AddUnary(name_, {UnaryFunction::kElu, activation.alpha},
                               input_);
      case LayerKind::kGelu:
        return Gelu();
      case LayerKind::kSilu:
        return Multiply(input_, Apply(UnaryFunction::kSigmoid, input_));
      case LayerKind::kSigmoid:
        return Apply(UnaryFunction::kSigmoid, input_);
      case LayerKind::kTanh:
        return Apply(UnaryFunction::kTanh, input_);
      case LayerKind::kSoftplus:
        return Apply(UnaryFunction::kSoftplus, input_);
      case LayerKind::kSoftmax:
        return Softmax(/*logarithm=*/false);
      case LayerKind::kLogSoftmax:
        return Softmax(/*logarithm=*/true);
      default:
        return Apply(UnaryFunction::kRelu, input_);
    }
  }

 private:
  // The next hidden state, given `x`, the product with the layer's input.
  int Step(const Recurrent& layer, int x, int state) {
    if (layer.kind == LayerKind::kGruResetBefore)
      return ResetBefore(layer.state, x, state);
    const int h = Product(".hh", layer.state, state);
    if (layer.kind == LayerKind::kGruResetAfter)
      return graph_.AddGruCell(name_, x, h, state);
    if (layer.kind == LayerKind::kRnnTanh)
      return Apply(UnaryFunction::kTanh, Add(x, h));
    if (layer.kind == LayerKind::kRnnRelu)
      return Apply(UnaryFunction::kRelu, Add(x, h));
    const int cell = AddState(".c", layer.state.rows() / 4);
    const auto [hidden, next_cell] = graph_.AddLstmCell(name_, x, h, cell);
    graph_.SetNext(cell, next_cell);
    return layer.projection.has_value()
               ? Product(".hr", *layer.projection, hidden)
               : hidden;
  }

  // The reset gate scales the state before the candidate's product, so the
  // recurrent matrix is applied in two parts.
  int ResetBefore(const Dense& recurrent, int x, int state) {
    const int units = recurrent.cols();
    const int gate_rows = 2 * units;
    const int h_gates =
        Product(".hh_rz", SliceRows(recurrent, 0, gate_rows), state);
    const int gates =
        Apply(UnaryFunction::kSigmoid, Add(Slice(x, 0, gate_rows), h_gates));
    const int reset = Multiply(Slice(gates, 0, units), state);
    const int h_candidate = Product(
        ".hh_n", SliceRows(recurrent, gate_rows, recurrent.rows()), reset);
    const int candidate = Apply(UnaryFunction::kTanh,
                                Add(Slice(x, gate_rows, units), h_candidate));
    const int update = Slice(gates, units, units);
    return Add(candidate, Multiply(update, Subtract(state, candidate)));
  }

  int Gelu() {
    const int erf =
        Apply(UnaryFunction::kErf, Multiply(input_, Number(std::sqrt(0.5F))));
    const int doubled = Multiply(input_, Add(erf, Number(1)));
    return Multiply(doubled, Number(0.5F));
  }

  int Softmax(bool logarithm) {
    const int shifted = Subtract(input_, Reduced(Reduction::kMax, input_));
    const int powers = Apply(UnaryFunction::kExp, shifted);
    const int sum = Reduced(Reduction::kSum, powers);
    return logarithm ? Subtract(shifted, Apply(UnaryFunction::kLog, sum))
                     : Divide(powers, sum);
  }

  int AddState(const char* suffix, int size) {
    return graph_.AddState(name_ + suffix, std::vector<float>(size));
  }
  int Product(const char* suffix, const Dense& dense, int x) {
    return graph_.AddLinear(name_ + suffix,
                            MakeLinear(dense.weights, dense.bias), x);
  }
  int Number(float value) { return graph_.AddConstant(name_, {value}); }
  int Slice(int x, int begin, int size) {
    return graph_.AddSlice(name_, x, begin, size);
  }
  int Apply(UnaryFunction function, int x) {
    return graph_.AddUnary(name_, {function}, x);
  }
  int Reduced(Reduction function, int x) {
    return graph_.AddReduce(name_, function, x, 1);
  }
  int Add(int a, int b) {
    return graph_.AddBinary(name_, BinaryFunction::kAdd, a, b);
  }
  int Subtract(int a, int b) {
    return graph_.AddBinary(name_, BinaryFunction::kSubtract, a, b);
  }
  int Multiply(int a, int b) {
    return graph_.AddBinary(name_, BinaryFunction::kMultiply, a, b);
  }
  int Divide(int a, int b) {
    return graph_.AddBinary(name_, BinaryFunction::kDivide, a, b);
  }

  GraphBuilder& graph_;
  const std::string name_;
  const int input_;
};

}  // namespace

absl::StatusOr<Graph> BuildGraph(std::vector<Layer> layers) {
  SM_ASSIGN_OR_RETURN(const int inputs, CheckChain(layers));
  GraphBuilder graph;
  int value = graph.AddInput("input", inputs);
  // A layer may be listed twice, and each use has its own state.
  std::map<std::pair<std::string, size_t>, int> uses;
  for (const Layer& layer : FoldAffines(std::move(layers))) {
    const int use = ++uses[{layer.name, layer.operation.index()}];
    const std::string name =
        use == 1 ? layer.name : absl::StrCat(layer.name, "#", use);
    value = std::visit(NodeWriter(graph, name, value), layer.operation);
  }
  graph.AddOutput("output", value);
  return std::move(graph).Finish();
}

}  // namespace sparse_matmul::internal
