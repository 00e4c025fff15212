#include "sparse_matmul/layers/gru_gates.h"

#include <cmath>
#include <cstddef>
#include <vector>

#include "gtest/gtest.h"
#include "tests/support/generators.h"
#include "tests/support/guarded_array.h"
#include "tests/support/isas.h"
#include "tests/support/typed_layers.h"

namespace csrblocksparse::test {
namespace {

using Doubles = std::vector<double>;

struct GruStep {
  Doubles recurrent;
  Doubles input;
  Doubles state;
  int start = 0;
  int end = static_cast<int>(state.size());
};

double Sigmoid(double x) { return 1 / (1 + std::exp(-x)); }

double ExpectedState(const GruStep& step, size_t unit) {
  const size_t z = unit + step.state.size();
  const size_t n = z + step.state.size();
  const double reset = Sigmoid(step.input[unit] + step.recurrent[unit]);
  const double update = Sigmoid(step.input[z] + step.recurrent[z]);
  const double candidate = std::tanh(step.input[n] + reset * step.recurrent[n]);
  return update * step.state[unit] + (1 - update) * candidate;
}

// Returns the new state, and expects the same from every ISA.
template <typename State, typename Input>
Doubles NewState(const GruStep& step,
                 Placement placement = Placement::kBeforeGuard) {
  const GuardedArray recurrent(kFormat<Input>, step.recurrent, placement);
  const GuardedArray input(kFormat<Input>, step.input, placement);
  Doubles first;
  ForEachIsa([&] {
    GuardedArray state(kFormat<State>, step.state, placement);
    GruGates<State, Input>().template GruWithARInput<ARInputsMode::k0ARInputs>(
        step.start, step.end, static_cast<int>(step.state.size()),
        recurrent.data<Input>(), input.data<Input>(), state.data<State>());
    Doubles values(step.state.size());
    for (size_t i = 0; i < values.size(); ++i) {
      values[i] = state.Get(i);
      state.Erase(i);
    }
    EXPECT_TRUE(state.IsBlank());
    if (first.empty()) first = values;
    EXPECT_EQ(values, first);
  });
  return first;
}

template <typename State, typename Input>
void CheckRandomRanges() {
  const Format format = kFormat<State>;
  const double tolerance = 3e-6 + (format.fixed ? Spacing(format, 0) / 2 : 0);
  Random random;
  for (int trial = 0; trial < 60; ++trial) {
    const int size = random.Between(1, 70);
    const size_t terms = size_t{3} * size;
    GruStep step = {RandomValues(terms, kFormat<Input>, random, 4),
                    RandomValues(terms, kFormat<Input>, random, 4),
                    RandomValues(size, format, random)};
    if (random.Chance(0.5)) step.start = random.Between(0, size);
    if (random.Chance(0.5)) step.end = random.Between(step.start, size);
    const Doubles state =
        NewState<State, Input>(step, random.OneOf(kPlacements));
    for (int unit = 0; unit < size; ++unit) {
      const bool updated = step.start <= unit && unit < step.end;
      ASSERT_NEAR(state[unit],
                  updated ? ExpectedState(step, unit) : step.state[unit],
                  updated ? tolerance : 0)
          << "trial " << trial << ", unit " << unit;
    }
  }
}

TEST(GruGatesTest, FloatMatchesFloat64InAnyRange) {
  CheckRandomRanges<float, float>();
}

TEST(GruGatesTest, FixedMatchesFloat64InAnyRange) {
  CheckRandomRanges<fixed16<1>, fixed32<11>>();
}

TEST(GruGatesTest, MixedTypesMatchFloat64InAnyRange) {
  CheckRandomRanges<fixed16<2>, float>();
  CheckRandomRanges<float, fixed32<3>>();
}

TEST(GruGatesTest, ExtremeTermsSaturateWithoutWrapping) {
  constexpr double kLow = -2048;
  constexpr double kHigh = 2048 - 0x1p-20;
  const Doubles terms = {kHigh, kHigh, kHigh,  // Reset.
                         kLow,  kLow,  kHigh,  // Update.
                         kHigh, kLow,  kLow};  // Candidate.
  EXPECT_EQ((NewState<fixed16<0>, fixed32<11>>({terms, terms, {0, 0, 0.5}})),
            (Doubles{1 - 0x1p-15, -1, 0.5}));
}

// Dense where the activations bend, with tiny and huge values too.
Doubles Arguments() {
  Random random;
  Doubles arguments = RandomValues(40000, kFloat32, random, 20);
  for (int exponent = -120; exponent <= 120; ++exponent) {
    arguments.push_back(std::ldexp(1, exponent));
    arguments.push_back(std::ldexp(-1, exponent));
  }
  return arguments;
}

// A step in which only the update and candidate inputs are not zero.
Doubles StateAfter(const Doubles& update, const Doubles& candidate,
                   double state) {
  Doubles input(update.size());
  input.insert(input.end(), update.begin(), update.end());
  input.insert(input.end(), candidate.begin(), candidate.end());
  return NewState<float, float>(
      {Doubles(input.size()), input, Doubles(update.size(), state)});
}

// With the update gate shut, the new state is the candidate.
TEST(GruGatesTest, TanhIsWithinItsStatedBound) {
  const Doubles x = Arguments();
  const Doubles y = StateAfter(Doubles(x.size(), -100), x, 0);
  for (size_t i = 0; i < x.size(); ++i) {
    ASSERT_NEAR(y[i], std::tanh(x[i]), 4e-7) << x[i];
    ASSERT_LE(std::abs(y[i]), 1) << x[i];
  }
}

// With a candidate of zero and a state of one, it is the update gate.
TEST(GruGatesTest, SigmoidIsWithinItsStatedBound) {
  const Doubles x = Arguments();
  const Doubles y = StateAfter(x, Doubles(x.size()), 1);
  for (size_t i = 0; i < x.size(); ++i) {
    ASSERT_NEAR(y[i], Sigmoid(x[i]), 3e-7) << x[i];
    ASSERT_TRUE(0 <= y[i] && y[i] <= 1) << x[i];
  }
}

TEST(GruGatesTest, NanShowsInAFloatStateAndIsTheSameFixedOneOnEveryIsa) {
  const float terms[] = {0, 0, NAN};
  std::vector<int> fixed_states;
  ForEachIsa([&] {
    float state = 0;
    GruGates<float, float>().GruWithARInput(0, 1, 1, terms, terms, &state);
    EXPECT_TRUE(std::isnan(state));
    fixed16<1> fixed;
    GruGates<fixed16<1>, float>().GruWithARInput(0, 1, 1, terms, terms, &fixed);
    fixed_states.push_back(fixed.raw_val());
    EXPECT_EQ(fixed_states.back(), fixed_states.front());
  });
}

TEST(GruGatesDeathTest, ARangeOutsideTheStateAborts) {
  const GruGates<float, float> gates;
  const float terms[6] = {};
  float state[2] = {};
  EXPECT_DEATH_IF_SUPPORTED(gates.GruWithARInput(0, 3, 2, terms, terms, state),
                            "outside");
  EXPECT_DEATH_IF_SUPPORTED(gates.GruWithARInput(2, 1, 2, terms, terms, state),
                            "outside");
}

// Adds in place, over a range with odd ends.
template <typename T>
void CheckSums(double limit) {
  constexpr int kSize = 203;
  constexpr int kStart = 3;
  Random random;
  const Doubles a = RandomValues(kSize, kFormat<T>, random, limit);
  const Doubles b = RandomValues(kSize, kFormat<T>, random, limit);
  const GuardedArray sums(kFormat<T>, a, Placement::kBeforeGuard);
  const GuardedArray addends(kFormat<T>, b, Placement::kMisaligned);
  detail::SumVectors(kStart, kSize, sums.data<T>(), addends.data<T>(),
                     sums.data<T>());
  detail::SumVectors(kStart, 0, sums.data<T>(), sums.data<T>(), sums.data<T>());
  for (int i = 0; i < kSize; ++i) {
    ASSERT_EQ(sums.Get(i), i < kStart ? a[i] : Round(kFormat<T>, a[i] + b[i]))
        << "index " << i;
  }
}

TEST(SumVectorsTest, FloatTypesRoundToNearest) {
  CheckSums<float>(10);
  CheckSums<bfloat16>(10);
  CheckSums<fp16>(60000);
}

TEST(SumVectorsTest, FixedTypesSaturate) {
  CheckSums<fixed16<3>>(8);
  CheckSums<fixed32<3>>(8);
}

}  // namespace
}  // namespace csrblocksparse::test
