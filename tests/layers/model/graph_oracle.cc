#include "tests/layers/model/graph_oracle.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <numeric>
#include <variant>

namespace sparse_matmul::internal {
namespace {

using Values = std::vector<double>;

double Logistic(double x) { return 1 / (1 + std::exp(-x)); }

// Fills `out`, whose vectors have their sizes and start as zeros.
struct Interpreter {
  std::vector<Values> in;
  std::vector<Values> out;

  void operator()(const Linear& linear) {
    const BlockCsr& matrix = linear.matrix.weights;
    for (size_t i = 0; i < out[0].size(); ++i) {
      const auto row = static_cast<int>(i % matrix.rows);
      const double* input = &in[0][i / matrix.rows * matrix.cols];
      out[0][i] = linear.bias[row];
      if (!linear.matrix.diagonal.empty())
        out[0][i] += linear.matrix.diagonal[row] * input[row % matrix.cols];
      ForEachInRow(matrix, row, [&](int col, const uint8_t* element) {
        float weight = 0;
        std::memcpy(&weight, element, sizeof(weight));
        out[0][i] += weight * input[col];
      });
    }
  }

  void operator()(const Constant& constant) {
    out[0].assign(constant.values.begin(), constant.values.end());
  }

  void operator()(const Gather& gather) {
    Values all;
    for (const Values& values : in)
      all.insert(all.end(), values.begin(), values.end());
    for (size_t i = 0; i < out[0].size(); ++i) {
      if (gather.indices[i] >= 0) out[0][i] = all[gather.indices[i]];
    }
  }

  void operator()(Unary unary) {
    for (size_t i = 0; i < out[0].size(); ++i)
      out[0][i] = Exactly(unary, in[0][i]);
  }

  void operator()(Binary binary) {
    for (size_t i = 0; i < out[0].size(); ++i) {
      out[0][i] = Exactly(binary.function, in[0][i % in[0].size()],
                          in[1][i % in[1].size()]);
    }
  }

  void operator()(Reduce reduce) {
    const size_t run = in[0].size() / out[0].size();
    for (size_t i = 0; i < out[0].size(); ++i) {
      const double* first = &in[0][i * run];
      out[0][i] = reduce.function >= Reduction::kMax
                      ? *std::max_element(first, first + run)
                      : std::accumulate(first, first + run, 0.0);
      if (reduce.function == Reduction::kMean)
        out[0][i] /= static_cast<double>(run);
      if (reduce.function == Reduction::kMaximum &&
          std::any_of(first, first + run,
                      [](double x) { return std::isnan(x); }))
        out[0][i] = NAN;
    }
  }

  void operator()(Where /*where*/) {
    for (size_t i = 0; i < out[0].size(); ++i) {
      const Values& chosen = in[in[0][i % in[0].size()] > 0 ? 1 : 2];
      out[0][i] = chosen[i % chosen.size()];
    }
  }

  void operator()(Contract contract) {
    const size_t rows = contract.rows;
    const size_t depth = contract.depth;
    const size_t cols = contract.cols;
    for (size_t i = 0; i < out[0].size(); ++i) {
      for (size_t k = 0; k < depth; ++k)
        out[0][i] += in[0][i / cols * depth + k] *
                     in[1][(i / cols / rows * depth + k) * cols + i % cols];
    }
  }

  void operator()(const Depthwise& filter) {
    const size_t channels = filter.bias.size();
    const size_t width = filter.weights.size();
    for (size_t i = 0; i < out[0].size(); ++i)
      out[0][i] = filter.bias[i % channels];
    for (size_t i = 0; i < in[0].size(); ++i)
      out[0][i / width * channels + i % channels] +=
          in[0][i] * filter.weights[i % width];
  }

  void operator()(const Scan& scan) {
    const auto row = [](const Values& all, size_t i, size_t size) {
      return Values(&all[i * size], all.data() + (i + 1) * size);
    };
    const size_t units = scan.units();
    const size_t rows = scan.recurrent.bias.size();
    Values hidden = in[1];
    Values cells = in.back();
    for (size_t i = 0; i < out[0].size() / units; ++i) {
      const size_t member = i % scan.batch;
      Interpreter product{{row(hidden, member, units)}, {Values(rows)}};
      product(scan.recurrent);
      Interpreter cell{{row(in[0], i, rows), product.out[0],
                        row(scan.is_lstm() ? cells : hidden, member, units)},
                       {Values(units), Values(units)}};
      scan.is_lstm() ? cell(LstmCell()) : cell(GruCell());
      std::copy_n(cell.out[0].begin(), units, &out[0][i * units]);
      std::copy_n(cell.out[0].begin(), units, &hidden[member * units]);
      std::copy_n(cell.out[1].begin(), units, &cells[member * units]);
    }
    if (scan.is_lstm()) out[1] = cells;
  }

  void operator()(Dft dft) {
    const size_t size = dft.size;
    Values& signals = dft.inverse ? out[0] : in[0];
    Values& spectra = dft.inverse ? in[0] : out[0];
    for (size_t i = 0; i < signals.size(); ++i) {
      double* bins = &spectra[i / size * (size + 2)];
      for (size_t k = 0; k <= size / 2; ++k) {
        const double angle =
            2 * M_PI * static_cast<double>(i * k % size) / dft.size;
        if (dft.inverse) {
          const double copies = k == 0 || k == size / 2 ? 1 : 2;
          signals[i] += copies / dft.size *
                        (bins[2 * k] * std::cos(angle) -
                         bins[2 * k + 1] * std::sin(angle));
        } else {
          bins[2 * k] += signals[i] * std::cos(angle);
          bins[2 * k + 1] -= signals[i] * std::sin(angle);
        }
      }
    }
  }

  void operator()(Sample /*sample*/) {
    const size_t run = in[0].size() / out[0].size();
    for (size_t i = 0; i < out[0].size(); ++i) {
      const double* logits = &in[0][i * run];
      // The probability of a logit is one over this.
      const auto odds = [&](size_t j) {
        double sum = 0;
        for (size_t k = 0; k < run; ++k) sum += std::exp(logits[k] - logits[j]);
        return sum;
      };
      size_t index = 0;
      for (double left = in[1][i]; index + 1 < run; ++index) {
        left -= 1 / odds(index);
        if (left <= 0) break;
      }
      out[0][i] = static_cast<double>(index);
    }
  }

  void operator()(Select /*select*/) {
    const size_t run = in[0].size() / out[0].size();
    for (size_t i = 0; i < out[0].size(); ++i) {
      const double index = in[1][i];
      out[0][i] = index >= 0 && index < static_cast<double>(run)
                      ? in[0][i * run + static_cast<size_t>(index)]
                      : NAN;
    }
  }

  void operator()(GruCell /*cell*/) {
    const size_t n = out[0].size();
    const Values& x = in[0];
    const Values& h = in[1];
    for (size_t i = 0; i < n; ++i) {
      const double r = Logistic(x[i] + h[i]);
      const double z = Logistic(x[n + i] + h[n + i]);
      out[0][i] =
          (1 - z) * std::tanh(x[2 * n + i] + r * h[2 * n + i]) + z * in[2][i];
    }
  }

  void operator()(LstmCell /*cell*/) {
    const size_t n = out[0].size();
    for (size_t i = 0; i < n; ++i) {
      const auto term = [&](size_t gate) {
        return in[0][gate * n + i] + in[1][gate * n + i];
      };
      out[1][i] =
          Logistic(term(1)) * in[2][i] + Logistic(term(0)) * std::tanh(term(2));
      out[0][i] = Logistic(term(3)) * std::tanh(out[1][i]);
    }
  }
};

}  // namespace

double Exactly(Unary unary, double x) {
  switch (unary.function) {
    case UnaryFunction::kRelu:
      return std::max(x, 0.0);
    case UnaryFunction::kLeakyRelu:
      return x > 0 ? x : unary.alpha * x;
    case UnaryFunction::kElu:
      return x > 0 ? x : unary.alpha * std::expm1(x);
    case UnaryFunction::kClip:
      return std::clamp<double>(x, unary.alpha, unary.beta);
    case UnaryFunction::kSigmoid:
      return Logistic(x);
    case UnaryFunction::kTanh:
      return std::tanh(x);
    case UnaryFunction::kSoftplus:
      return x > 40 ? x : std::log1p(std::exp(x));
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
      return std::log(x);
  }
  return NAN;
}

double Exactly(BinaryFunction function, double a, double b) {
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
    case BinaryFunction::kMax:
      return std::max(a, b);
    case BinaryFunction::kMinimum:
      return std::isunordered(a, b) ? NAN : std::fmin(a, b);
    case BinaryFunction::kMaximum:
      return std::isunordered(a, b) ? NAN : std::fmax(a, b);
    case BinaryFunction::kLess:
      return std::isless(a, b) ? 1 : 0;
    case BinaryFunction::kLessOrEqual:
      return std::islessequal(a, b) ? 1 : 0;
    case BinaryFunction::kEqual:
      return std::isunordered(a, b) || std::islessgreater(a, b) ? 0 : 1;
  }
  return NAN;
}

std::vector<double> RunExactly(const Graph& graph,
                               const std::vector<float>& inputs) {
  std::vector<Values> values(graph.value_sizes.size());
  for (const State& state : graph.states)
    values[state.previous].assign(state.initial.begin(), state.initial.end());
  Values outputs;
  for (auto next = inputs.begin(); next != inputs.end();) {
    for (const Port& port : graph.inputs) {
      values[port.value].assign(next, next + graph.value_sizes[port.value]);
      next += graph.value_sizes[port.value];
    }
    for (const Node& node : graph.nodes) {
      Interpreter interpreter;
      for (const int value : node.inputs)
        interpreter.in.push_back(values[value]);
      for (const int value : node.outputs)
        interpreter.out.emplace_back(graph.value_sizes[value]);
      std::visit(interpreter, node.operation);
      for (size_t i = 0; i < node.outputs.size(); ++i)
        values[node.outputs[i]] = interpreter.out[i];
    }
    for (const Port& port : graph.outputs)
      outputs.insert(outputs.end(), values[port.value].begin(),
                     values[port.value].end());
    const std::vector<Values> before = values;
    for (const State& state : graph.states)
      values[state.previous] = before[state.next];
  }
  return outputs;
}

double SnrDb(const std::vector<double>& expected,
             const std::vector<float>& actual) {
  double signal = 0;
  double noise = 1e-300;
  for (size_t i = 0; i < expected.size(); ++i) {
    signal += expected[i] * expected[i];
    noise += (expected[i] - actual.at(i)) * (expected[i] - actual.at(i));
  }
  return 10 * std::log10(signal / noise);
}

}  // namespace sparse_matmul::internal
