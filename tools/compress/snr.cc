#include "tools/compress/snr.h"

#include <cmath>
#include <cstddef>
#include <limits>
#include <vector>

#include "layers/model/graph/encode.h"

namespace sparse_matmul::internal {

double SnrDb(const Matrix& exact, const Matrix& approximate) {
  double signal = 0;
  double noise = 0;
  for (int row = 0; row < exact.weights.rows; ++row) {
    const std::vector<double> a = DecodeRow(exact, row);
    const std::vector<double> b = DecodeRow(approximate, row);
    for (size_t col = 0; col < a.size(); ++col) {
      signal += a[col] * a[col];
      noise += (a[col] - b[col]) * (a[col] - b[col]);
    }
  }
  return SnrDb(signal, noise);
}

double SnrDb(double signal, double noise) {
  return noise == 0 ? std::numeric_limits<double>::infinity()
                    : 10 * std::log10(signal / noise);
}

}  // namespace sparse_matmul::internal
