// One block's shared memory, which knows who touched each word and when. So it
// finds a race whatever order the threads happen to run in.

#ifndef TESTS_SUPPORT_CUDA_SHARED_MEMORY_H_
#define TESTS_SUPPORT_CUDA_SHARED_MEMORY_H_

#include <cstdint>
#include <vector>

namespace sparse_matmul::internal::emulation {

// An access that breaks a rule calls `Fault`.
class SharedMemory {
 public:
  // The first address. It is not zero on a GPU either.
  static constexpr uint32_t kBase = 1024;

  explicit SharedMemory(int bytes) : words_(bytes / 4) {}

  uint32_t Load(uint32_t address, int thread);
  void Store(uint32_t address, uint32_t value, int thread);

  // From here until `EndCopy`, the word may change at any moment.
  void BeginCopy(uint32_t address, int thread);
  void EndCopy(uint32_t address, uint32_t value, int thread);

  // By another block of the cluster.
  uint32_t LoadRemotely(uint32_t address);

  // All the block's threads have passed a barrier that orders their accesses.
  void SyncBlock() { ++phase_; }
  // All the cluster's threads have met, and maybe ordered their writes too.
  void SyncCluster(bool orders_writes);

  // One of the block's threads has ended, and all the others might have.
  void Exit();

 private:
  static constexpr int kNever = -1;
  static constexpr int kSeveral = -1;

  struct Word {
    uint32_t value = 0;
    int written = kNever;
    int read = kNever;
    int16_t writer = 0;
    int16_t reader = 0;
    bool in_flight = false;
  };

  Word& At(uint32_t address);
  Word& Written(uint32_t address);

  std::vector<Word> words_;
  // The number of barriers so far.
  int phase_ = 0;
  // What was written in earlier phases shows to the cluster.
  int published_ = 0;
  // Since the cluster last met.
  bool read_remotely_ = false;
  bool exited_ = false;
};

}  // namespace sparse_matmul::internal::emulation

#endif  // TESTS_SUPPORT_CUDA_SHARED_MEMORY_H_
