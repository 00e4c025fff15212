// Spreads independent jobs over oneTBB's threads.

#ifndef NUMERICS_DENSE_PARALLEL_H_
#define NUMERICS_DENSE_PARALLEL_H_

#include <cstddef>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"

namespace sparse_matmul::internal {

// How many threads `ParallelFor` can use, the caller's included.
int AvailableThreads();

// Calls `job` for each number below `count`, in any order, and returns the
// error of the lowest that fails. A job may call this too. Jobs run in the
// caller's floating-point mode, so those that each write only their own results
// give the same ones on any number of `threads`.
absl::Status ParallelFor(size_t count, absl::FunctionRef<absl::Status(int)> job,
                         int threads = AvailableThreads());

}  // namespace sparse_matmul::internal

#endif  // NUMERICS_DENSE_PARALLEL_H_
