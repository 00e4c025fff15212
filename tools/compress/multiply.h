// The pruner's matrix products. They decide what a model's file holds, so each
// sum is added in order, and is the same on every ISA and thread count.

#ifndef TOOLS_COMPRESS_MULTIPLY_H_
#define TOOLS_COMPRESS_MULTIPLY_H_

#include "numerics/dense/kernels/table.h"

namespace sparse_matmul::internal {

// Any size may be zero. `out` is row-major or column-major. With `threads` of
// zero, a large product takes all that there are.
void Multiply(dense::Product<double> product, int threads);

// out = x y, for Eigen's matrices and for blocks and transposes of them.
// Requires shapes that fit, and an active ISA, which calibration checks.
template <typename X, typename Y, typename Out>
void Multiply(const X& x, const Y& y, Out&& out, int threads = 0) {
  Multiply({x.rows(),
            x.cols(),
            y.cols(),
            {x.data(), x.rowStride(), x.colStride()},
            {y.data(), y.rowStride(), y.colStride()},
            {out.data(), out.rowStride(), out.colStride()}},
           threads);
}

}  // namespace sparse_matmul::internal

#endif  // TOOLS_COMPRESS_MULTIPLY_H_
