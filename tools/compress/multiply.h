// The pruner's matrix products. They go through MatMul in its reproducible
// form, since they decide what a model's file holds.

#ifndef TOOLS_COMPRESS_MULTIPLY_H_
#define TOOLS_COMPRESS_MULTIPLY_H_

#include "absl/status/status.h"
#include "sparse_matmul/internal/require.h"
#include "sparse_matmul/matmul.h"

namespace sparse_matmul::internal {

// out = x y, for Eigen's matrices and for blocks and transposes of them.
// Requires shapes that fit, and an active ISA, which calibration checks.
template <typename X, typename Y, typename Out>
void Multiply(const X& x, const Y& y, Out&& out, int threads = 0) {
  MatMulOptions options;
  options.threads = threads;
  options.reproducible = true;
  const absl::Status status = MatMulInto(
      {x.data(), {x.rows(), x.cols()}, {x.rowStride(), x.colStride()}},
      {y.data(), {y.rows(), y.cols()}, {y.rowStride(), y.colStride()}},
      {out.data(),
       {out.rows(), out.cols()},
       {out.rowStride(), out.colStride()}},
      options);
  if (!status.ok()) Fail(status.ToString().c_str());
}

}  // namespace sparse_matmul::internal

#endif  // TOOLS_COMPRESS_MULTIPLY_H_
