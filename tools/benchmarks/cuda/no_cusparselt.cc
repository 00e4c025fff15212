#include "tools/benchmarks/cuda/contestant.h"

namespace sparse_matmul::internal::gpu_benchmark {

ContestantOr NewCusparseLt(Gpu& /*gpu*/, const Subject& /*subject*/) {
  return absl::NotFoundError("this was built without cusparseLt.h");
}

}  // namespace sparse_matmul::internal::gpu_benchmark
