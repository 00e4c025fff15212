// Spreads independent jobs over the CPUs.

#ifndef TOOLS_COMPRESS_PARALLEL_H_
#define TOOLS_COMPRESS_PARALLEL_H_

#include <cstddef>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"

namespace sparse_matmul::internal {

// Calls `job` for each number below `count`, in any order, and returns the
// error of the lowest that fails. A job may call this too. Jobs that each write
// only their own results give the same ones on any number of CPUs.
absl::Status ParallelFor(size_t count,
                         absl::FunctionRef<absl::Status(int)> job);

}  // namespace sparse_matmul::internal

#endif  // TOOLS_COMPRESS_PARALLEL_H_
