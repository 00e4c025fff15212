#include "numerics/dense/parallel.h"

#include <algorithm>
#include <atomic>
#include <vector>

#include "absl/base/config.h"
#include "oneapi/tbb/parallel_for.h"
#include "oneapi/tbb/task_arena.h"
#include "oneapi/tbb/task_group.h"

namespace sparse_matmul::internal {
namespace {

// ThreadSanitizer cannot see how an uninstrumented oneTBB hands work over.
#ifdef ABSL_HAVE_THREAD_SANITIZER
constexpr bool kCallerOnly = true;
#else
constexpr bool kCallerOnly = false;
#endif

}  // namespace

int AvailableThreads() {
  return kCallerOnly ? 1 : tbb::this_task_arena::max_concurrency();
}

absl::Status ParallelFor(size_t count, absl::FunctionRef<absl::Status(int)> job,
                         int threads) {
  std::vector<absl::Status> results(count);
  // Each task takes jobs until none is left. That caps the threads without an
  // arena of its own, and the caller never waits for one that is still waking.
  std::atomic<size_t> next{0};
  const auto take_jobs = [&](int /*task*/) {
    for (size_t i = next++; i < count; i = next++)
      results[i] = job(static_cast<int>(i));
  };
  const auto tasks = static_cast<int>(std::min<size_t>(count, threads));
  if (kCallerOnly || tasks <= 1) {
    take_jobs(0);
  } else {
    using Context = tbb::task_group_context;
    Context context(Context::isolated, Context::fp_settings);
    // Otherwise a thread that waits here would start other outer jobs, each
    // with its own memory.
    tbb::this_task_arena::isolate([&] {
      tbb::parallel_for(0, tasks, take_jobs, tbb::simple_partitioner(),
                        context);
    });
  }
  absl::Status first;
  for (const absl::Status& result : results) first.Update(result);
  return first;
}

}  // namespace sparse_matmul::internal
