// The checks that NmPack, NmSpmm and NmMatrix share. Each message starts as
// JAX's does, since programs written for it match them.

#ifndef LAYERS_NM_CHECKS_H_
#define LAYERS_NM_CHECKS_H_

#include <cstdint>
#include <string>

#include "absl/status/status.h"
#include "absl/types/span.h"
#include "sparse_matmul/numerics/tensor.h"

namespace sparse_matmul::internal {

// In the message of `NotTwoFour`, and of no other error.
inline constexpr char kNotTwoFourAt[] = " is not 2:4 at ";

// An InvalidArgument error: "`what`: [1, 2] `between` [3]".
absl::Status Mismatch(const char* what, absl::Span<const int64_t> a,
                      const char* between, absl::Span<const int64_t> b);

// `side` is "lhs" or "rhs".
absl::Status CheckInputType(const char* side, DType type);
absl::Status CheckOutputType(DType type);

// Everything about the metadata but its contents. `contracting` is an axis of
// `sparse`.
absl::Status CheckMetadataShape(const TensorView& sparse, int64_t contracting,
                                const TensorView& metadata);

// An OutOfRange error if `size`, which counts `what`, is past `limit`.
absl::Status CheckLimit(const char* what, int64_t size, int64_t limit);

// That matrices of `rows` are within the limits, and then that every group of
// `metadata`, which has passed the above, keeps two positions in order.
absl::Status CheckMetadataContents(const TensorView& metadata, int64_t rows);

// The error for `array`, which is `what`, where `cause` is at `index` along the
// last axis of row number `row`.
absl::Status NotTwoFour(const char* what, const TensorView& array, int64_t row,
                        int64_t index, const std::string& cause);

}  // namespace sparse_matmul::internal

#endif  // LAYERS_NM_CHECKS_H_
