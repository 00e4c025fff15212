// `SleepWhileEqual` and `WakeAll`, for a system that has only semaphores.
// Neither takes a mutex or allocates.

#ifndef NUMERICS_PLATFORM_SLEEPERS_H_
#define NUMERICS_PLATFORM_SLEEPERS_H_

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <thread>

namespace sparse_matmul::internal {

// A sleeper has a slot to itself, so no other can take its signal. One that it
// did not need ends the slot's next sleep early, which is allowed.
//
// `Semaphore` has `Prepare`, which a slot's owner calls before any other thread
// can reach it, `Wait` and `Signal`.
template <typename Semaphore, size_t kSlots = 1024>
class Sleepers {
 public:
  void SleepWhileEqual(const std::atomic<uint32_t>& word, uint32_t expected) {
    for (size_t i = 0; i < kSlots; ++i) {
      Slot& slot = slots_[i];
      if (slot.taken.load() || slot.taken.exchange(true)) continue;
      for (size_t used = used_.load(); used <= i;)
        used_.compare_exchange_weak(used, i + 1);
      slot.semaphore.Prepare();
      // Either the waker sees this, or this thread sees the word's new value.
      slot.word.store(&word);
      if (word.load() == expected) slot.semaphore.Wait();
      slot.word.store(nullptr);
      slot.taken.store(false);
      return;
    }
    std::this_thread::yield();
  }

  void WakeAll(const std::atomic<uint32_t>& word) {
    const size_t used = used_.load();
    for (size_t i = 0; i < used; ++i) {
      const void* awaited = &word;
      if (slots_[i].word.compare_exchange_strong(awaited, nullptr))
        slots_[i].semaphore.Signal();
    }
  }

 private:
  struct Slot {
    std::atomic<bool> taken{false};
    std::atomic<const void*> word{nullptr};
    Semaphore semaphore;
  };

  std::atomic<size_t> used_{0};  // No later slot has ever been taken.
  std::array<Slot, kSlots> slots_;
};

}  // namespace sparse_matmul::internal

#endif  // NUMERICS_PLATFORM_SLEEPERS_H_
