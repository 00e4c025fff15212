// How far to trust the calibration data when pruning one matrix.

#ifndef TOOLS_COMPRESS_DAMPING_H_
#define TOOLS_COMPRESS_DAMPING_H_

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "layers/model/ops/operations.h"
#include "tools/compress/moments.h"

namespace sparse_matmul::internal {

// The damping, for a Surgeon, with which `prune` does best on `held_out`. It
// tries each on a few of the layer's rows.
absl::StatusOr<double> ChooseDamping(
    const Linear& layer, const Moments& held_out,
    absl::FunctionRef<absl::StatusOr<Linear>(const Linear&, double)> prune);

}  // namespace sparse_matmul::internal

#endif  // TOOLS_COMPRESS_DAMPING_H_
