#include "tests/support/oracle.h"

#include <algorithm>
#include <cmath>
#include <cstdint>

namespace csrblocksparse::test {
namespace {

// Calls `visit(term)` for the bias and each product of a row. All are exact,
// since no factor has more than 24 bits.
template <typename Visitor>
void ForEachTerm(const DenseLayer& layer, int row, const double* column,
                 Visitor visit) {
  visit(layer.bias[row]);
  size_t cell = static_cast<size_t>(row) * layer.mask.cols;
  for (int col = 0; col < layer.mask.cols; ++col, ++cell) {
    if (layer.mask.kept[cell] != 0) visit(layer.weights[cell] * column[col]);
  }
}

Expectation FixedSum(const DenseLayer& layer, int row, const double* column,
                     Format format) {
  const double one = std::ldexp(1, format.fraction_bits);
  int64_t sum = 0;
  ForEachTerm(layer, row, column,
              [&](double term) { sum += static_cast<int64_t>(term * one); });
  return {Decode(format, static_cast<uint32_t>(sum)), 0};
}

Expectation FloatSum(const DenseLayer& layer, int row, const double* column) {
  double sum = 0;
  double magnitude = 0;
  int terms = 0;
  ForEachTerm(layer, row, column, [&](double term) {
    sum += term;
    magnitude += std::abs(term);
    ++terms;
  });
  return {sum, terms * magnitude * 0x1p-24};
}

}  // namespace

std::vector<double> Float64Product(const DenseLayer& layer,
                                   const double* column) {
  std::vector<double> product(layer.mask.rows);
  for (int row = 0; row < layer.mask.rows; ++row) {
    product[row] = FloatSum(layer, row, column).value;
  }
  return product;
}

std::vector<Expectation> ExpectedOutputs(const DenseLayer& layer,
                                         const LayerFormats& formats,
                                         const double* column, bool relu,
                                         Format output) {
  const auto finish = [&](double sum) {
    return Round(output, relu ? std::max(sum, 0.0) : sum);
  };
  std::vector<Expectation> outputs(layer.mask.rows);
  for (int row = 0; row < layer.mask.rows; ++row) {
    const auto [sum, error] = formats.sum.fixed
                                  ? FixedSum(layer, row, column, formats.sum)
                                  : FloatSum(layer, row, column);
    const double low = finish(sum - error);
    const double high = finish(sum + error);
    outputs[row] = {(low + high) / 2, (high - low) / 2};
  }
  return outputs;
}

}  // namespace csrblocksparse::test
