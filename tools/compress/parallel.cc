#include "tools/compress/parallel.h"

#include <vector>

#include "absl/base/config.h"
#include "oneapi/tbb/parallel_for.h"
#include "oneapi/tbb/task_arena.h"

namespace sparse_matmul::internal {

absl::Status ParallelFor(size_t count,
                         absl::FunctionRef<absl::Status(int)> job) {
  std::vector<absl::Status> results(count);
  const auto run = [&](int i) { results[i] = job(i); };
#ifdef ABSL_HAVE_THREAD_SANITIZER
  // It cannot see how an uninstrumented oneTBB hands work over.
  for (int i = 0; i < static_cast<int>(count); ++i) run(i);
#else
  // Otherwise a thread that waits here would start other outer jobs, each with
  // its own memory.
  tbb::this_task_arena::isolate(
      [&] { tbb::parallel_for(0, static_cast<int>(count), run); });
#endif
  absl::Status first;
  for (const absl::Status& result : results) first.Update(result);
  return first;
}

}  // namespace sparse_matmul::internal
