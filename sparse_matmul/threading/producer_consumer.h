// Half a barrier: producers announce their data and carry on, and only
// consumers wait.

#ifndef SPARSE_MATMUL_THREADING_PRODUCER_CONSUMER_H_
#define SPARSE_MATMUL_THREADING_PRODUCER_CONSUMER_H_

#include <atomic>
#include <cstdint>
#include <vector>

#include "sparse_matmul/export.h"
#include "sparse_matmul/internal/wait.h"

namespace csrblocksparse {

// In each round, `num_producers` threads call `produce` once and
// `num_consumers` threads call `consume` once. A thread may be both, and
// different threads may take part in different rounds. Rounds can follow each
// other for ever with no barrier in between.
//
// It protects data from being read too soon, but not from being overwritten too
// soon. For that, use a second one in the other direction.
class ProducerConsumer {
 public:
  ProducerConsumer(int num_producers, int num_consumers)
      : producers_(num_producers, num_consumers),
        consumers_(num_consumers, num_producers) {}

  // Waits only if another producer has yet to produce in the round before.
  void produce() { producers_.Join(); }

  // Returns once all producers have produced in this round. What they wrote
  // before is then visible. It also waits if another consumer has yet to call
  // this in the round before.
  void consume() { producers_.WaitUntilFull(consumers_.Join()); }

 private:
  // Sorts anonymous calls into rounds. Counting them is not enough: the second
  // call of a fast thread would pass for the first call of a slow one.
  //
  // A round is known by the count at its end, which is the same in both
  // rosters.
  class SPARSE_MATMUL_EXPORT Roster {
   public:
    Roster(int size, int size_of_other);

    // Seats the calling thread in the first round that has room and that it is
    // not yet in, and returns that round.
    uint64_t Join();

    // Returns once `round` and those before it are full.
    void WaitUntilFull(uint64_t round);

   private:
    struct Seat {
      std::atomic<uint64_t> thread{0};
      std::atomic<uint64_t> round{0};
    };

    sparse_matmul::internal::Counter seated_;
    std::atomic<uint64_t> tickets_{0};
    std::vector<Seat> seats_;
    const uint64_t stride_;
    sparse_matmul::internal::SpinPolicy policy_;
  };

  Roster producers_;
  Roster consumers_;
};

}  // namespace csrblocksparse

#endif  // SPARSE_MATMUL_THREADING_PRODUCER_CONSUMER_H_
