#include "sparse_matmul/threading/producer_consumer.h"

#include <algorithm>

#include "sparse_matmul/internal/require.h"

namespace csrblocksparse {
namespace {

// Unlike a std::thread::id, this is never given to a later thread.
uint64_t ThisThread() {
  static std::atomic<uint64_t> threads{0};
  thread_local const uint64_t id = threads.fetch_add(1) + 1;
  return id;
}

size_t CheckedSize(int size) {
  sparse_matmul::internal::Require(
      size > 0, "ProducerConsumer needs at least one producer and consumer");
  return size;
}

}  // namespace

// A thread that waits for a lone producer makes two.
ProducerConsumer::Roster::Roster(int size, int size_of_other)
    : seats_(CheckedSize(size)),
      stride_(
          sparse_matmul::internal::RoundStride(std::max(size, size_of_other))),
      policy_(std::max(size, 2)) {}

uint64_t ProducerConsumer::Roster::Join() {
  const uint64_t me = ThisThread();
  for (const Seat& seat : seats_) {
    // A seat's round is read first and written last, so it is never newer than
    // its thread.
    const uint64_t round = seat.round.load(std::memory_order_acquire);
    if (seat.thread.load(std::memory_order_relaxed) == me) {
      WaitUntilFull(round);
    }
  }
  // The last seat counts for whatever is left of the stride.
  const auto share = [&](uint64_t ticket) {
    const uint64_t index = ticket % stride_;
    return index + 1 == seats_.size() ? stride_ - index : 1;
  };
  uint64_t ticket = tickets_.load();
  while (!tickets_.compare_exchange_weak(ticket, ticket + share(ticket))) {
  }
  const uint64_t round = ticket - ticket % stride_ + stride_;
  WaitUntilFull(round - stride_);
  Seat& seat = seats_[ticket % stride_];
  seat.thread.store(me, std::memory_order_relaxed);
  seat.round.store(round, std::memory_order_release);
  if (seated_.Increment(share(ticket)) % stride_ == 0) seated_.Wake(policy_);
  return round;
}

void ProducerConsumer::Roster::WaitUntilFull(uint64_t round) {
  seated_.WaitFor(round, policy_);
}

}  // namespace csrblocksparse
