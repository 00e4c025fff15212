#include "sparse_matmul/threading/producer_consumer.h"

#include <algorithm>
#include <atomic>
#include <vector>

#include "gtest/gtest.h"
#include "tests/support/generators.h"
#include "tests/support/threads.h"

namespace csrblocksparse::test {
namespace {

// Plain memory with a cell for each round and producer, so that nothing but the
// lock orders its writes and reads.
class Exchange {
 public:
  Exchange(int producers, int consumers, int rounds)
      : lock_(producers, consumers),
        cells_(rounds, std::vector<int>(producers)) {}

  void Produce(int round, int producer) {
    cells_[round][producer] = 1;
    lock_.produce();
  }

  void Consume(int round) {
    lock_.consume();
    if (std::count(cells_[round].begin(), cells_[round].end(), 0) > 0) {
      early_.fetch_add(1, std::memory_order_relaxed);
    }
  }

  // How often a consumer passed before all of its round was produced.
  int early() const { return early_; }

 private:
  ProducerConsumer lock_;
  std::vector<std::vector<int>> cells_;
  std::atomic<int> early_{0};
};

constexpr int kRounds = 1000;

int EarlyPassesWithSeparateRoles(int producers, int consumers) {
  Exchange exchange(producers, consumers, kRounds);
  RunOnThreads(producers + consumers, [&](int tid) {
    Random random(tid);
    for (int round = 0; round < kRounds; ++round) {
      RandomDelay(random);
      if (tid < producers) {
        exchange.Produce(round, tid);
      } else {
        exchange.Consume(round);
      }
    }
  });
  return exchange.early();
}

TEST(ProducerConsumerTest, IsReusableWhenEveryThreadHasBothRoles) {
  for (const int threads : {1, 2, 4}) {
    Exchange exchange(threads, threads, kRounds);
    RunOnThreads(threads, [&](int tid) {
      Random random(tid);
      for (int round = 0; round < kRounds; ++round) {
        RandomDelay(random);
        exchange.Produce(round, tid);
        RandomDelay(random);
        exchange.Consume(round);
      }
    });
    EXPECT_EQ(exchange.early(), 0) << threads << " threads";
  }
}

TEST(ProducerConsumerTest, IsReusableWithFanIn) {
  EXPECT_EQ(EarlyPassesWithSeparateRoles(3, 1), 0);
}

TEST(ProducerConsumerTest, IsReusableWithFanOut) {
  EXPECT_EQ(EarlyPassesWithSeparateRoles(1, 3), 0);
}

TEST(ProducerConsumerTest, FourThreadsOnOneCpuFinish) {
  const ScopedOneCpu one_cpu;
  EXPECT_EQ(EarlyPassesWithSeparateRoles(2, 2), 0);
}

TEST(ProducerConsumerTest, LaterRoundsMayUseNewThreads) {
  constexpr int kLaunches = 20;
  Exchange exchange(3, 3, 2 * kLaunches);
  for (int launch = 0; launch < kLaunches; ++launch) {
    RunOnThreads(3, [&](int tid) {
      for (const int round : {2 * launch, 2 * launch + 1}) {
        exchange.Produce(round, tid);
        exchange.Consume(round);
      }
    });
  }
  EXPECT_EQ(exchange.early(), 0);
}

TEST(ProducerConsumerTest, AFastProducerDoesNotPassForASlowOne) {
  ProducerConsumer lock(2, 1);
  const BackgroundCall fast([&] {
    lock.produce();
    lock.produce();
  });
  EXPECT_TRUE(fast.Sleeps());
  const BackgroundCall consumer([&] { lock.consume(); });
  EXPECT_TRUE(consumer.Sleeps());
  lock.produce();
}

TEST(ProducerConsumerTest, ProducersDoNotWaitForConsumers) {
  ProducerConsumer lock(1, 1);
  EXPECT_FALSE(BackgroundCall([&] {
                 for (int round = 0; round < 3; ++round) lock.produce();
               }).Sleeps());
}

TEST(ProducerConsumerTest, APairInOppositeDirectionsProtectsOneBuffer) {
  ProducerConsumer filled(1, 1);
  ProducerConsumer emptied(1, 1);
  int buffer = 0;
  int total = 0;
  RunOnThreads(2, [&](int tid) {
    for (int round = 1; round <= kRounds; ++round) {
      if (tid == 0) {
        buffer = round;
        filled.produce();
        emptied.consume();
      } else {
        filled.consume();
        total += buffer;
        emptied.produce();
      }
    }
  });
  EXPECT_EQ(total, kRounds * (kRounds + 1) / 2);
}

TEST(ProducerConsumerDeathTest, NeedsBothSides) {
  EXPECT_DEATH_IF_SUPPORTED(ProducerConsumer(0, 1),
                            "at least one producer and consumer");
  EXPECT_DEATH_IF_SUPPORTED(ProducerConsumer(1, -1),
                            "at least one producer and consumer");
}

}  // namespace
}  // namespace csrblocksparse::test
