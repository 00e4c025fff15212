// What a linear layer should give, by the plainest loops, in int64 or float64.
// It shares no code with the library.

#ifndef TESTS_SUPPORT_ORACLE_H_
#define TESTS_SUPPORT_ORACLE_H_

#include <cstddef>
#include <vector>

#include "tests/support/formats.h"

namespace csrblocksparse::test {

struct Mask {
  int rows = 0;
  int cols = 0;
  std::vector<int> kept;  // Row-major.
};

struct DenseLayer {
  Mask mask;
  std::vector<double> weights;  // Row-major. Dropped ones may hold anything.
  std::vector<double> bias;
};

struct LayerFormats {
  Format weight = kFloat32;
  Format input = kFloat32;
  Format sum = kFloat32;
};

struct Expectation {
  double value = 0;
  double tolerance = 0;
};

// weights * column + bias, unrounded.
std::vector<double> Float64Product(const DenseLayer& layer,
                                   const double* column);

// The outputs for one column. Fixed-point layers have no tolerance: their sums
// wrap at 32 bits and are rounded once. Float layers have the worst error of
// summing in float in any order, and of rounding to `output`.
std::vector<Expectation> ExpectedOutputs(const DenseLayer& layer,
                                         const LayerFormats& formats,
                                         const double* column, bool relu,
                                         Format output);

}  // namespace csrblocksparse::test

#endif  // TESTS_SUPPORT_ORACLE_H_
