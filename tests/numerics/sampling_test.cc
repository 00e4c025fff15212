#include <cmath>
#include <limits>
#include <random>
#include <vector>

#include "gtest/gtest.h"
#include "sparse_matmul/numerics/cache_aligned_vector.h"

namespace csrblocksparse {
namespace {

using Floats = std::vector<float>;

constexpr int kDraws = 20000;
constexpr float kInfinity = std::numeric_limits<float>::infinity();

// The share of the draws that each index gets.
template <typename T = float>
std::vector<double> Frequencies(const Floats& values, float temperature,
                                int begin = 0, int end = -1) {
  const CacheAlignedVector<T> logits(values);
  CacheAlignedVector<float> scratch(values.size());
  std::minstd_rand generator(7);
  std::vector<double> shares(values.size());
  for (int i = 0; i < kDraws; ++i) {
    ++shares.at(
        logits.ScalarSample(temperature, &generator, &scratch, 0, begin, end));
  }
  for (double& share : shares) share /= kDraws;
  return shares;
}

// Allows four standard deviations, and so nothing for an impossible index.
void ExpectProportionalTo(const std::vector<double>& shares,
                          const std::vector<double>& weights) {
  double total = 0;
  for (const double weight : weights) total += weight;
  for (size_t i = 0; i < weights.size(); ++i) {
    const double p = weights[i] / total;
    EXPECT_NEAR(shares[i], p, 4 * std::sqrt(p * (1 - p) / kDraws))
        << "index " << i;
  }
}

TEST(ScalarSampleTest, FollowsTheSoftmaxAtEachTemperature) {
  const Floats logits = {0.5F, -1, 2, 0, 1.25F, -3};
  for (const float temperature : {0.5F, 1.0F, 4.0F}) {
    SCOPED_TRACE(temperature);
    std::vector<double> weights;
    for (const double logit : logits) {
      weights.push_back(std::exp(logit / temperature));
    }
    ExpectProportionalTo(Frequencies(logits, temperature), weights);
    ExpectProportionalTo(Frequencies<fixed16<4>>(logits, temperature), weights);
  }
}

TEST(ScalarSampleTest, LargeLogitsDoNotOverflow) {
  ExpectProportionalTo(Frequencies({5000, 5001, -5000}, 1), {1, M_E, 0});
  ExpectProportionalTo(Frequencies({-5000, -5001}, 1), {M_E, 1});
  ExpectProportionalTo(Frequencies({0, kInfinity, 0}, 1), {0, 1, 0});
}

TEST(ScalarSampleTest, NeverDrawsMaskedOrNanLogits) {
  constexpr float kLowest = std::numeric_limits<float>::lowest();
  ExpectProportionalTo(Frequencies({kLowest, 1, NAN, 1, -kInfinity}, 1),
                       {0, 1, 0, 1, 0});
}

TEST(ScalarSampleTest, ZeroTemperaturePicksTheLargest) {
  ExpectProportionalTo(Frequencies({1, 3, 2.999F}, 0), {0, 1, 0});
  ExpectProportionalTo(Frequencies({1, 3, 2.999F}, -0.0F), {0, 1, 0});
}

TEST(ScalarSampleTest, DrawsOnlyFromItsRange) {
  ExpectProportionalTo(Frequencies({9, 0, 0, 9}, 1, 1, 3), {0, 1, 1, 0});
}

TEST(ScalarSampleTest, TakesOneDrawAndOnlyItsRangeOfScratch) {
  const CacheAlignedVector<float> logits(4);
  CacheAlignedVector<float> scratch(Floats(4, -7));
  std::minstd_rand generator(7);
  std::minstd_rand one_later = generator;
  one_later.discard(1);
  logits.ScalarSample(1, &generator, &scratch, /*tid=*/3, 1, 3);
  EXPECT_EQ(generator, one_later);
  EXPECT_EQ(scratch[0], -7);
  EXPECT_EQ(scratch[3], -7);
}

TEST(ScalarSampleDeathTest, MisuseAbortsWithAMessage) {
  EXPECT_DEATH_IF_SUPPORTED(Frequencies({1, 2}, 1, 1, 1), "non-empty range");
  EXPECT_DEATH_IF_SUPPORTED(Frequencies({1, 2}, 1, 0, 3), "non-empty range");
  EXPECT_DEATH_IF_SUPPORTED(Frequencies({1, 2}, -1), "temperature is negative");
}

}  // namespace
}  // namespace csrblocksparse
