// Runs a kernel's threads on the calling thread, a cluster at a time. Each has
// a stack of its own, and runs until it must wait for others.

#ifndef TESTS_SUPPORT_CUDA_GRID_H_
#define TESTS_SUPPORT_CUDA_GRID_H_

#include <cstdint>
#include <deque>
#include <functional>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "tests/support/cuda/global_memory.h"
#include "tests/support/cuda/shared_memory.h"

namespace sparse_matmul::internal::emulation {

struct Grid {
  int64_t blocks = 1;
  int cluster_blocks = 1;
  // A multiple of 32.
  int block_threads = 32;
  int shared_bytes = 0;
};

// Returns the first fault, which ends the kernel. `kernel` must keep nothing on
// its stack that needs destroying.
absl::Status RunGrid(const Grid& grid, const GlobalMemory& memory,
                     const std::function<void()>& kernel);

// The rest is for the running kernel's instructions.

// One word of a cp.async that has not been waited for.
struct PendingWord {
  uint32_t address;
  uint32_t value;
  // The number of groups that were committed before it.
  int group;
};

struct ThreadState {
  uint32_t block = 0;
  // Within the block.
  int index = 0;
  const GlobalMemory* global = nullptr;
  SharedMemory* shared = nullptr;

  std::deque<PendingWord> copies;
  int committed_groups = 0;
  bool previous_kernel_ended = false;
  // What it brings to an instruction of the whole warp.
  void* operands = nullptr;
};

ThreadState& CurrentThread();

// The shared memory of each block in the current cluster.
std::vector<SharedMemory>& ClusterMemory();

enum class Scope { kWarp, kBlock, kCluster };

// Waits until all the threads of `scope` have reached the same `instruction`.
// The last of them first calls `action`.
void Meet(Scope scope, const char* instruction,
          absl::FunctionRef<void()> action);

// A thread of the current warp.
ThreadState& Lane(int lane);

// Ends the kernel, and so never returns. It is not marked as such, because
// AddressSanitizer would take the thread's stack for a corrupt one. `cause`
// must be a literal.
void Fault(const char* cause);

}  // namespace sparse_matmul::internal::emulation

#endif  // TESTS_SUPPORT_CUDA_GRID_H_
