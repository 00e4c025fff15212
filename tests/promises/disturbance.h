// What a busy machine does to a real-time program, on demand.

#ifndef TESTS_PROMISES_DISTURBANCE_H_
#define TESTS_PROMISES_DISTURBANCE_H_

#include <atomic>
#include <cstdint>
#include <thread>

namespace sparse_matmul::internal {

// While it lives, this process's threads are stalled at random instructions,
// some for long enough that their peers go to sleep, and compete for the CPUs
// with bursts of other work.
//
// The stalls are signal handlers, so the code under test needs no hook. They
// also end sleeps in the kernel early.
class Disturbance {
 public:
  Disturbance();
  Disturbance(const Disturbance&) = delete;
  Disturbance& operator=(const Disturbance&) = delete;
  ~Disturbance();

  // How many stalls there have been in this process.
  static int64_t stalls();

 private:
  void SendStalls() const;
  void MakeLoad() const;

  std::atomic<bool> stopping_{false};
  std::thread staller_;
  std::thread load_;
};

}  // namespace sparse_matmul::internal

#endif  // TESTS_PROMISES_DISTURBANCE_H_
