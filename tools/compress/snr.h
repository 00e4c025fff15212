// Measures the error between two versions of a matrix.

#ifndef TOOLS_COMPRESS_SNR_H_
#define TOOLS_COMPRESS_SNR_H_

#include "layers/model/graph/graph.h"

namespace sparse_matmul::internal {

// One energy over another, in dB, or infinity if there is no noise.
double SnrDb(double signal, double noise);

// The energy of `exact` over that of its difference from `approximate`, in dB,
// or infinity if they are equal. For inputs that are uncorrelated and equally
// loud, it is also the SNR of the product. The two have the same size.
double SnrDb(const Matrix& exact, const Matrix& approximate);

}  // namespace sparse_matmul::internal

#endif  // TOOLS_COMPRESS_SNR_H_
