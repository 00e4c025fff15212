#include "tools/import/front/passes/fold_constants.h"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <numeric>
#include <vector>

#include "tools/import/front/time/length.h"

namespace sparse_matmul::internal::importer {
namespace {

double Evaluate(const Unary& unary, double x) {
  switch (unary.function) {
    case UnaryFunction::kRelu:
      return std::max(x, 0.0);
    case UnaryFunction::kLeakyRelu:
      return x > 0 ? x : unary.alpha * x;
    case UnaryFunction::kElu:
      return x > 0 ? x : unary.alpha * std::expm1(x);
    case UnaryFunction::kClip:
      return std::min<double>(std::max<double>(x, unary.alpha), unary.beta);
    case UnaryFunction::kSigmoid:
      return 1 / (1 + std::exp(-x));
    case UnaryFunction::kTanh:
      return std::tanh(x);
    case UnaryFunction::kSoftplus:
      return std::max(x, 0.0) + std::log1p(std::exp(-std::abs(x)));
    case UnaryFunction::kErf:
      return std::erf(x);
    case UnaryFunction::kAbs:
      return std::abs(x);
    case UnaryFunction::kSqrt:
      return std::sqrt(x);
    case UnaryFunction::kExp:
      return std::exp(x);
    case UnaryFunction::kTruncate:
      return std::trunc(x);
    case UnaryFunction::kSin:
      return std::sin(x);
    case UnaryFunction::kCos:
      return std::cos(x);
    case UnaryFunction::kAtan:
      return std::atan(x);
    case UnaryFunction::kLog:
      break;
  }
  return std::log(x);
}

double Evaluate(BinaryFunction function, double a, double b) {
  switch (function) {
    case BinaryFunction::kAdd:
      return a + b;
    case BinaryFunction::kSubtract:
      return a - b;
    case BinaryFunction::kMultiply:
      return a * b;
    case BinaryFunction::kDivide:
      return a / b;
    case BinaryFunction::kPower:
      return std::pow(a, b);
    case BinaryFunction::kMin:
      return std::min(a, b);
    case BinaryFunction::kMinimum:
      return std::isnan(b) ? b : std::min(a, b);
    case BinaryFunction::kMaximum:
      return std::isnan(b) ? b : std::max(a, b);
    case BinaryFunction::kLess:
      return a < b ? 1 : 0;
    case BinaryFunction::kLessOrEqual:
      return a <= b ? 1 : 0;
    case BinaryFunction::kEqual:
      return a == b ? 1 : 0;
    case BinaryFunction::kMax:
      break;
  }
  return std::max(a, b);
}

}  // namespace

Element FoldConstants(const Unary& unary, Element x) {
  if (x.is_length()) return Element::Symbolic(Symbol::kUnknown);
  return Element::Number(Evaluate(unary, x.number()));
}

Element FoldConstants(BinaryFunction function, Element a, Element b) {
  if (a.is_length() || b.is_length()) return CombineLengths(function, a, b);
  return Element::Number(Evaluate(function, a.number(), b.number()));
}

Element FoldConstants(Reduction function, absl::Span<const Element> run) {
  if (std::any_of(run.begin(), run.end(),
                  [](Element x) { return x.is_length(); })) {
    return Element::Symbolic(Symbol::kUnknown);
  }
  double result = run.front().number();
  for (const Element x : run.subspan(1)) {
    result = function == Reduction::kMax || function == Reduction::kMaximum
                 ? Evaluate(BinaryFunction::kMaximum, result, x.number())
                 : result + x.number();
  }
  if (function == Reduction::kMean) result /= static_cast<double>(run.size());
  return Element::Number(result);
}

// In float64, which holds any integer element exactly, and from the first term
// to the last, so that every machine writes the same file.
Elements FoldConstants(const Weights& weights, const Elements& x) {
  const size_t rows = weights.rows;
  const size_t cols = weights.cols;
  Elements y;
  y.reserve(x.size() / cols * rows);
  std::vector<double> inputs(cols);
  for (size_t vector = 0; vector < x.size() / cols; ++vector) {
    for (size_t col = 0; col < cols; ++col)
      inputs[col] = x[vector * cols + col].number();
    const size_t first = vector % weights.groups * rows;
    for (size_t row = first; row < first + rows; ++row) {
      const double sum = std::inner_product(inputs.begin(), inputs.end(),
                                            &weights.values[row * cols], 0.0);
      y.push_back(Element::Number(
          sum + (weights.bias.empty() ? 0 : weights.bias[row])));
    }
  }
  return y;
}

}  // namespace sparse_matmul::internal::importer
