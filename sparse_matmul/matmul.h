// Dense matrix products, with batches and broadcasting as in numpy.matmul.
//
// These are not part of the runtime: link sparse_matmul::dense. They may
// allocate and use oneTBB's threads, so they do not belong in a real-time
// callback. Any number of threads may call them at once. Each call uses the ISA
// that sparse_matmul/isa.h names at the time.

#ifndef SPARSE_MATMUL_MATMUL_H_
#define SPARSE_MATMUL_MATMUL_H_

#include <cstdint>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "sparse_matmul/export.h"
#include "sparse_matmul/numerics/tensor.h"

namespace sparse_matmul {

struct MatMulOptions {
  // Swap an operand's last two axes first. A vector ignores its flag.
  bool transpose_x = false;
  bool transpose_y = false;

  // Axis i of the result is axis `perm[i]` of the product, counted from the end
  // if it is negative. Empty leaves the axes in order.
  std::vector<int> perm;

  // The most threads to use, the caller's included. Zero is all that oneTBB
  // allows the caller. Small products use fewer.
  int threads = 0;

  // Gives the same bits on every CPU, ISA and number of threads, at any
  // strides: those of a plain loop that starts from zero, rounds each term, and
  // adds the terms from first to last. Only the sign and payload of a NaN may
  // differ.
  bool reproducible = false;
};

// Multiplies [..., m, k] by [..., k, n] to give [..., m, n]. The leading axes
// broadcast. A vector is a row on the left and a column on the right, and the
// result lacks that axis.
//
// `x` and `y` are both float16, float32 or float64, as the result is. float16
// is summed in float32 and rounded once. Fails on other types, on shapes that
// do not fit, and as OwnedTensor::Zeros does.
SPARSE_MATMUL_EXPORT absl::StatusOr<OwnedTensor> MatMul(
    const TensorView& x, const TensorView& y,
    const MatMulOptions& options = {});

// The same, into the caller's memory, which has the result's type and shape and
// any strides that keep its elements apart. The addresses that it spans must
// not meet those of `x` or `y`. On failure it is untouched.
SPARSE_MATMUL_EXPORT absl::Status MatMulInto(const TensorView& x,
                                             const TensorView& y,
                                             const MutableTensorView& out,
                                             const MatMulOptions& options = {});

// The shape of the result.
SPARSE_MATMUL_EXPORT absl::StatusOr<std::vector<int64_t>> MatMulShape(
    absl::Span<const int64_t> x, absl::Span<const int64_t> y,
    const MatMulOptions& options = {});

}  // namespace sparse_matmul

#endif  // SPARSE_MATMUL_MATMUL_H_
