// Reductions and running sums.

#ifndef TOOLS_IMPORT_FRONT_LAYERS_REDUCTION_H_
#define TOOLS_IMPORT_FRONT_LAYERS_REDUCTION_H_

#include <vector>

#include "absl/status/statusor.h"
#include "tools/import/front/context.h"
#include "tools/import/front/tensor.h"

namespace sparse_matmul::internal::importer {

enum class Statistic {
  kSum,
  kMean,
  kMax,
  kMin,
  kL1,
  kL2,
  kSumSquare,
  kLogSumExp,
  kProduct,  // Of constants only.
};

// Under `keep_axes`, each of `axes` stays with a size of 1.
absl::StatusOr<Tensor> ReduceAxes(const Context& context, const Tensor& x,
                                  Statistic statistic,
                                  const std::vector<int>& axes, bool keep_axes);

struct CumulativeSumOptions {
  bool exclusive = false;  // An element is left out of its own sum.
  bool reverse = false;
};

absl::StatusOr<Tensor> CumulativeSum(const Context& context, Tensor x, int axis,
                                     const CumulativeSumOptions& options);

}  // namespace sparse_matmul::internal::importer

#endif  // TOOLS_IMPORT_FRONT_LAYERS_REDUCTION_H_
