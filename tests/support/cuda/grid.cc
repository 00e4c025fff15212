#include "tests/support/cuda/grid.h"

#include <ucontext.h>

#include <memory>
#include <string_view>

#include "absl/strings/str_format.h"

namespace sparse_matmul::internal::emulation {
namespace {

constexpr int kWarpThreads = 32;
constexpr size_t kStackBytes = size_t{64} * 1024;

struct Fiber {
  ThreadState state;
  ucontext_t context = {};
};

struct Barrier {
  std::string_view instruction;
  std::vector<Fiber*> waiting;
};

// A cluster's threads, and those of them that can run.
struct Cluster {
  const Grid& grid;
  const std::function<void()>& kernel;
  std::vector<SharedMemory> memory = {};
  std::vector<Fiber> fibers = {};
  std::vector<Barrier> warps = {};
  std::vector<Barrier> blocks = {};
  Barrier whole = {};

  // The last runs next, so a warp gets as far ahead of the others as it can.
  std::vector<Fiber*> ready = {};
  Fiber* current = nullptr;
  size_t ended = 0;
  const char* fault = nullptr;
  ucontext_t scheduler = {};
};

thread_local Cluster* running = nullptr;

void RunThread() {
  running->kernel();
  ThreadState& thread = CurrentThread();
  if (!thread.copies.empty()) Fault("a thread ends with a copy in flight");
  thread.shared->Exit();
  ++running->ended;
}

// Saves the caller in `from`. Runs a ready thread, or else the scheduler.
void SwitchAway(ucontext_t& from) {
  Cluster& cluster = *running;
  if (cluster.ready.empty()) {
    swapcontext(&from, &cluster.scheduler);
    return;
  }
  cluster.current = cluster.ready.back();
  cluster.ready.pop_back();
  swapcontext(&from, &cluster.current->context);
}

void Start(Fiber& fiber, char* stack, ucontext_t& scheduler) {
  getcontext(&fiber.context);
  fiber.context.uc_stack.ss_sp = stack;
  fiber.context.uc_stack.ss_size = kStackBytes;
  fiber.context.uc_link = &scheduler;
  makecontext(&fiber.context, RunThread, 0);
}

absl::Status RunCluster(const Grid& grid, const GlobalMemory& memory,
                        const std::function<void()>& kernel,
                        uint32_t first_block, char* stacks) {
  const int threads = grid.cluster_blocks * grid.block_threads;
  Cluster cluster = {grid, kernel};
  cluster.memory.assign(grid.cluster_blocks, SharedMemory(grid.shared_bytes));
  cluster.fibers.resize(threads);
  cluster.warps.resize(threads / kWarpThreads);
  cluster.blocks.resize(grid.cluster_blocks);
  for (int i = 0; i < threads; ++i) {
    Fiber& fiber = cluster.fibers[i];
    const int rank = i / grid.block_threads;
    fiber.state.block = first_block + rank;
    fiber.state.index = i % grid.block_threads;
    fiber.state.global = &memory;
    fiber.state.shared = &cluster.memory[rank];
    Start(fiber, stacks + i * kStackBytes, cluster.scheduler);
    cluster.ready.push_back(&fiber);
  }

  running = &cluster;
  while (!cluster.ready.empty() && cluster.fault == nullptr) {
    SwitchAway(cluster.scheduler);
  }
  running = nullptr;

  if (cluster.ended == cluster.fibers.size()) return absl::OkStatus();
  return absl::InternalError(absl::StrFormat(
      "block %d, thread %d: %s", cluster.current->state.block,
      cluster.current->state.index,
      cluster.fault != nullptr ? cluster.fault
                               : "some threads never reach a barrier"));
}

}  // namespace

absl::Status RunGrid(const Grid& grid, const GlobalMemory& memory,
                     const std::function<void()>& kernel) {
  // Left uninitialised, so that only the pages in use cost anything.
  const std::unique_ptr<char[]> stacks(
      new char[kStackBytes * grid.cluster_blocks * grid.block_threads]);
  absl::Status status;
  for (int64_t block = 0; block < grid.blocks && status.ok();
       block += grid.cluster_blocks) {
    status = RunCluster(grid, memory, kernel, block, stacks.get());
  }
  return status;
}

ThreadState& CurrentThread() { return running->current->state; }

std::vector<SharedMemory>& ClusterMemory() { return running->memory; }

ThreadState& Lane(int lane) {
  return (running->current - CurrentThread().index % kWarpThreads + lane)
      ->state;
}

void Meet(Scope scope, const char* instruction,
          absl::FunctionRef<void()> action) {
  Cluster& cluster = *running;
  Fiber* const self = cluster.current;
  const size_t index = self - cluster.fibers.data();
  size_t threads = cluster.fibers.size();
  Barrier* barrier = &cluster.whole;
  if (scope == Scope::kWarp) {
    threads = kWarpThreads;
    barrier = &cluster.warps[index / threads];
  } else if (scope == Scope::kBlock) {
    threads = cluster.grid.block_threads;
    barrier = &cluster.blocks[index / threads];
  }

  std::vector<Fiber*>& waiting = barrier->waiting;
  if (waiting.empty()) barrier->instruction = instruction;
  if (barrier->instruction != instruction) {
    Fault("threads meet at different instructions");
  }
  if (waiting.size() + 1 < threads) {
    waiting.push_back(self);
    SwitchAway(self->context);
    return;
  }
  action();
  cluster.ready.insert(cluster.ready.end(), waiting.begin(), waiting.end());
  waiting.clear();
}

void Fault(const char* cause) {
  running->fault = cause;
  swapcontext(&running->current->context, &running->scheduler);
}

}  // namespace sparse_matmul::internal::emulation
