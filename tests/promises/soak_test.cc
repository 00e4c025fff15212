// Long, disturbed runs on several workers give the bits of one thread.
//
// SPARSE_MATMUL_SOAK_STEPS sets their length, as tools/soak.sh does.

#include <algorithm>
#include <cstddef>
#include <cstdlib>
#include <iostream>
#include <random>
#include <string>
#include <vector>

#include "gtest/gtest.h"
#include "sparse_matmul/model.h"
#include "tests/layers/model/test_models.h"
#include "tests/layers/sliced_ring.h"
#include "tests/promises/disturbance.h"

namespace sparse_matmul::internal {
namespace {

class SoakTest : public testing::Test {
 protected:
  SoakTest() {
    if (const char* text = std::getenv("SPARSE_MATMUL_SOAK_STEPS")) {
      steps_ = std::stoi(text);
    }
  }

  void TearDown() override {
    std::cout << steps_ << " steps, " << Disturbance::stalls() - stalls_before_
              << " stalls\n";
    EXPECT_GT(Disturbance::stalls(), stalls_before_);
  }

  // Mixes single steps with runs, and compares every output. Only integer
  // weights promise the same bits for every thread count.
  static void SoakStream(const Model& model, int threads, size_t steps) {
    constexpr size_t kLongestRun = 500;
    const size_t in = model.input_size();
    const size_t out = model.output_size();
    const std::vector<float> signal = RandomFloats(2 * kLongestRun * in, 1);
    Stream alone = model.NewStream().value();
    Stream team = model.NewStream({threads, /*exact_threads=*/true}).value();
    std::minstd_rand random(1);
    for (size_t done = 0; done < steps;) {
      const size_t count = std::min(1 + random() % kLongestRun, steps - done);
      const float* inputs = &signal[random() % kLongestRun * in];
      std::vector<float> expected(count * out);
      std::vector<float> actual(count * out);
      ASSERT_EQ(alone.Run({inputs, count * in}, absl::MakeSpan(expected)),
                StepResult::kOk);
      const size_t singles = random() % (count + 1);
      for (size_t i = 0; i < singles; ++i) {
        ASSERT_EQ(team.Step({inputs + i * in, in}, {&actual[i * out], out}),
                  StepResult::kOk);
      }
      ASSERT_EQ(team.Run({inputs + singles * in, (count - singles) * in},
                         absl::MakeSpan(actual).subspan(singles * out)),
                StepResult::kOk);
      ASSERT_EQ(actual, expected) << "after step " << done;
      done += count;
    }
  }

  int steps_ = 3000;
  const int64_t stalls_before_ = Disturbance::stalls();
  const Disturbance disturbance_;
};

TEST_F(SoakTest, Streams) {
  SoakStream(LoadAs(RecurrentGraph(32), ElementType::kFixed16), 2, steps_);
  // Odd wiring, and on a small machine more workers than CPUs.
  for (unsigned seed = 0; seed < 4; ++seed) {
    SoakStream(LoadAs(RandomGraph(seed), ElementType::kFixed16), 3,
               steps_ / 1000 + 20);
  }
}

TEST_F(SoakTest, SlicedLayers) {
  csrblocksparse::test::ExpectTheResultOfOneThread(
      {{{48, {16, 1}}, {38, {4, 4}}},
       /*workers=*/2,
       steps_,
       /*columns=*/1,
       /*delays=*/false});
}

}  // namespace
}  // namespace sparse_matmul::internal
