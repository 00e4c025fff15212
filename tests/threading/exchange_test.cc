#include "threading/exchange.h"

#include <algorithm>
#include <cstddef>
#include <vector>

#include "gtest/gtest.h"
#include "tests/support/generators.h"
#include "tests/support/threads.h"

namespace sparse_matmul::internal {
namespace {

using csrblocksparse::test::Random;
using csrblocksparse::test::RandomDelay;
using csrblocksparse::test::RunOnThreads;

char ByteOf(int round, size_t i) { return static_cast<char>(round * 7 + i); }

int CountWrong(const char* copy, Exchange::Bytes bytes, int round) {
  int wrong = 0;
  for (size_t i = bytes.begin; i < bytes.end; ++i)
    wrong += copy[i] == ByteOf(round, i) ? 0 : 1;
  return wrong;
}

// Each worker spoils its vector as soon as it has posted, and never has its
// peers' parts there.
void ExpectEveryRoundToArrive(const std::vector<Exchange::Role>& roles) {
  Exchange exchange(roles);
  std::vector<int> wrong(roles.size());
  RunOnThreads(static_cast<int>(roles.size()), [&](int worker) {
    const auto [makes, needs] = roles[worker];
    Random random(worker);
    std::vector<char> vector(makes.end);
    for (int round = 1; round <= 500; ++round) {
      if (round % 7 == 0) exchange.Meet(worker);
      for (size_t i = makes.begin; i < makes.end; ++i)
        vector[i] = ByteOf(round, i);
      const char* const copy = exchange.Post(worker, vector.data());
      std::fill(vector.begin(), vector.end(), 0);
      wrong[worker] += CountWrong(copy, makes, round);
      RandomDelay(random);
      exchange.Await(worker);
      RandomDelay(random);
      exchange.Collect(worker);
      wrong[worker] += CountWrong(copy, needs, round);
    }
  });
  EXPECT_EQ(wrong, std::vector<int>(roles.size()));
}

TEST(ExchangeTest, GivesEveryWorkerTheWholeVector) {
  ExpectEveryRoundToArrive({{{0, 100}, {0, 5001}}, {{100, 5001}, {0, 5001}}});
}

TEST(ExchangeTest, TakesWorkersThatMakeOrNeedLittleOrNothing) {
  ExpectEveryRoundToArrive({{{0, 0}, {3, 90}},
                            {{0, 33}, {}},
                            {{33, 34}, {33, 34}},
                            {{34, 90}, {10, 40}}});
  ExpectEveryRoundToArrive({{}, {}});
}

}  // namespace
}  // namespace sparse_matmul::internal
