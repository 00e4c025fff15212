#include "tools/compress/frontier.h"

#include <cstddef>
#include <random>
#include <vector>

#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace sparse_matmul::internal {
namespace {

using Options = std::vector<std::vector<Price>>;

Price Total(const Options& options, const std::vector<int>& picks) {
  Price total;
  for (size_t layer = 0; layer < options.size(); ++layer) {
    total.cycles += options[layer][picks[layer]].cycles;
    total.noise += options[layer][picks[layer]].noise;
  }
  return total;
}

TEST(FrontierTest, MatchesOrBeatsEveryMixThatThereIs) {
  std::mt19937 random(1);
  std::uniform_real_distribution<double> uniform(1, 100);
  Options options(4, std::vector<Price>(5));
  for (std::vector<Price>& layer : options) {
    for (Price& price : layer) price = {uniform(random), uniform(random)};
  }
  const Frontier frontier(options);
  std::vector<Price> best;
  for (int mix = 0; mix < frontier.size(); ++mix) {
    best.push_back(Total(options, frontier.Options(mix)));
    if (mix == 0) continue;
    EXPECT_LT(best[mix].cycles, best[mix - 1].cycles);
    EXPECT_GT(best[mix].noise, best[mix - 1].noise);
  }
  for (int i = 0; i < 5 * 5 * 5 * 5; ++i) {
    const Price mix = Total(options, {i % 5, i / 5 % 5, i / 25 % 5, i / 125});
    EXPECT_THAT(best, testing::Contains(testing::Truly([&](Price price) {
                  return price.noise <= mix.noise &&
                         price.cycles <= 1.003 * mix.cycles;
                })));
  }
}

TEST(FrontierTest, NoLayersMakeOneEmptyMix) {
  const Frontier frontier({});
  ASSERT_EQ(frontier.size(), 1);
  EXPECT_THAT(frontier.Options(0), testing::IsEmpty());
}

}  // namespace
}  // namespace sparse_matmul::internal
