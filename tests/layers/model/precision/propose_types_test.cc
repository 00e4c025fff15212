#include "layers/model/precision/propose_types.h"

#include <cstddef>
#include <cstdint>
#include <functional>
#include <numeric>
#include <string>
#include <utility>
#include <vector>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "layers/model/graph/graph_builder.h"
#include "tests/layers/model/test_models.h"

namespace sparse_matmul::internal {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using B = BinaryFunction;
using U = UnaryFunction;

constexpr int kSize = 96;

// A graph whose values all have one size, that of its input.
class Sketch : public GraphBuilder {
 public:
  explicit Sketch(int size = kSize) : x(AddInput("x", size)), size_(size) {}

  // A random square matrix, with each weight then passed through `change`.
  int Dense(int input,
            const std::function<float(int, int, float)>& change = nullptr,
            float bias = 0) {
    std::vector<float> weights =
        RandomFloats(static_cast<size_t>(size_) * size_, ++seed_);
    for (int i = 0; change != nullptr && i < size_ * size_; ++i)
      weights[i] = change(i / size_, i % size_, weights[i]);
    return AddLinear(
        "dense", MakeLinear(weights, std::vector<float>(size_, bias)), input);
  }
  int Bank(int input) {
    return Dense(input, [](int, int, float w) { return w * w; });
  }
  int Of(U function, int a) { return AddUnary("f", {function}, a); }
  int Of(B function, int a, int b) { return AddBinary("f", function, a, b); }
  int Number(float value) { return AddConstant("c", {value}); }
  int Square(int a) { return Of(B::kMultiply, a, a); }
  int Zeros(int count) { return AddState("s", std::vector<float>(count)); }

  // For each matrix: the reason for a wide type, or "fixed16".
  std::vector<std::string> Verdicts(int output) {
    AddOutput("y", output);
    choices = ProposeTypes(GraphBuilder(*this).Finish().value());
    std::vector<std::string> verdicts;
    verdicts.reserve(choices.size());
    for (const TypeChoice& choice : choices) {
      verdicts.push_back(choice.type == ElementType::kFixed16 ? "fixed16"
                                                              : choice.reason);
    }
    return verdicts;
  }

  const int x;
  std::vector<TypeChoice> choices;

 private:
  const int size_;
  unsigned seed_ = 0;
};

TEST(ProposeTypesTest, SmallMatricesStayFloat) {
  Sketch s(16);
  EXPECT_THAT(s.Verdicts(s.Dense(s.x)), ElementsAre(HasSubstr("gain little")));
}

TEST(ProposeTypesTest, ALogarithmReachesBackThroughAFrontEndAndNoFurther) {
  Sketch s;
  const int hidden = s.Of(U::kRelu, s.Dense(s.x));
  const int bands = s.Bank(s.Square(s.Dense(s.Dense(hidden))));
  const auto log = HasSubstr("logarithm");
  EXPECT_THAT(s.Verdicts(s.Dense(s.Of(U::kLog, bands))),
              ElementsAre("fixed16", log, log, log, "fixed16"));
}

TEST(ProposeTypesTest, AHazardIsFoundThroughAState) {
  Sketch s;
  const int delayed = s.Zeros(kSize);
  s.SetNext(delayed, s.Dense(s.x));
  EXPECT_THAT(s.Verdicts(s.Of(B::kDivide, s.x, delayed)),
              ElementsAre(HasSubstr("divisor")));
}

TEST(ProposeTypesTest, AMagnitudeIsHarmlessUntilItIsCompressed) {
  for (const float power : {0.5F, 0.15F}) {
    Sketch s;
    const int real = s.Square(s.Dense(s.x));
    const int energy = s.Of(B::kAdd, real, s.Square(s.Dense(s.x)));
    EXPECT_THAT(s.Verdicts(s.Of(B::kPower, energy, s.Number(power))),
                testing::Each(HasSubstr(power < 0.5F ? "root" : "fixed16")));
  }
  Sketch s;
  const int magnitude = s.Of(U::kSqrt, s.Square(s.Dense(s.x)));
  EXPECT_THAT(s.Verdicts(s.Of(U::kSqrt, magnitude)),
              ElementsAre(HasSubstr("root")));
}

TEST(ProposeTypesTest, NormsAndSoftmaxAreHarmless) {
  Sketch s;
  const int h = s.Dense(s.x);
  const int power = s.AddReduce("mean", Reduction::kMean, s.Square(h), 1);
  const int terms =
      s.Of(U::kExp, s.Dense(s.Of(B::kDivide, h, s.Of(U::kSqrt, power))));
  const int total = s.AddReduce("sum", Reduction::kSum, terms, 1);
  EXPECT_THAT(s.Verdicts(s.Of(U::kLog, s.Of(B::kDivide, terms, total))),
              ElementsAre("fixed16", "fixed16"));
}

TEST(ProposeTypesTest, EverythingBeforeAComparisonIsPrecise) {
  Sketch s;
  const int score = s.Dense(s.Of(U::kTanh, s.Dense(s.x)));
  const auto decision = HasSubstr("comparison");
  EXPECT_THAT(s.Verdicts(s.Dense(s.Of(B::kLess, score, s.Number(0)))),
              ElementsAre(decision, decision, "fixed16"));
}

TEST(ProposeTypesTest, ATestForNanIsNoComparison) {
  Sketch s;
  const int h = s.Dense(s.x);
  EXPECT_THAT(s.Verdicts(s.Of(B::kEqual, h, h)), ElementsAre("fixed16"));
}

TEST(ProposeTypesTest, OnlyFeedbackThatNothingBoundsIsPrecise) {
  for (const bool bounded : {false, true}) {
    Sketch s;
    const int state = s.Zeros(kSize);
    const int driven = s.Dense(s.x);
    int next = s.Of(B::kAdd, driven, s.Dense(state));
    if (bounded) next = s.Of(U::kTanh, next);
    s.SetNext(state, next);
    const auto inside = HasSubstr(bounded ? "fixed16" : "feedback");
    EXPECT_THAT(s.Verdicts(s.Dense(next)),
                ElementsAre(inside, inside, "fixed16"));
  }
}

TEST(ProposeTypesTest, CachesThatShareAStateAreNoLoop) {
  Sketch s;
  const int caches = s.Zeros(2 * kSize);
  const int first = s.Dense(s.AddSlice("first", caches, 0, kSize));
  const int second = s.Dense(s.AddSlice("second", caches, kSize, kSize));
  std::vector<int32_t> both(size_t{2} * kSize);
  std::iota(both.begin(), both.end(), 0);
  s.SetNext(caches, s.AddGather("pack", {s.x, first}, both));
  EXPECT_THAT(s.Verdicts(second), ElementsAre("fixed16", "fixed16"));
}

TEST(ProposeTypesTest, UnevenColumnsMatterOnlyOnTheCallersInputs) {
  for (const float scale : {0.0F, 1e-3F}) {
    const auto weak = [&](int, int col, float w) {
      return col == 7 ? scale * w : w;
    };
    Sketch s;
    const int hidden = s.Of(U::kTanh, s.Dense(s.Of(U::kAbs, s.x), weak));
    EXPECT_THAT(s.Verdicts(s.Dense(hidden, weak)),
                ElementsAre("fixed16", "fixed16"));
    EXPECT_TRUE(s.choices[0].scales_columns);
    EXPECT_FALSE(s.choices[1].scales_columns);
  }
}

TEST(ProposeTypesTest, RowsOfAnySizeSuitFixed16) {
  Sketch s;
  const auto graded = [](int row, int, float w) {
    return row % 2 == 0 ? 1e6F * w : w;
  };
  EXPECT_THAT(s.Verdicts(s.Dense(s.x, graded)), ElementsAre("fixed16"));
}

TEST(ProposeTypesTest, ALargeBiasMayCancelAnOffset) {
  Sketch s;
  EXPECT_THAT(s.Verdicts(s.Dense(s.x, nullptr, -300)),
              ElementsAre(HasSubstr("bias")));
}

TEST(ProposeTypesTest, RowsThatSumToZeroMayCancelAnOffset) {
  Sketch s;
  const auto alternating = [](int row, int col, float w) {
    return ((row + col) % 2 == 0 ? 1.0F : -1.0F) + w / 100;
  };
  EXPECT_THAT(s.Verdicts(s.Dense(s.x, alternating)),
              ElementsAre(HasSubstr("offset")));
}

TEST(ProposeTypesTest, AFilterMayRejectALoudTone) {
  // Three taps with a zero at a quarter of the sample rate.
  const auto notch = [](int row, int col, float w) {
    return (col == row || col == (row + 2) % kSize ? 1.0F : 0.0F) + w / 1000;
  };
  Sketch s;
  EXPECT_THAT(s.Verdicts(s.Dense(s.x, notch)), ElementsAre(HasSubstr("tone")));
}

TEST(ProposeTypesTest, AnEstimateThatIsTakenFromAnInputIsPrecise) {
  Sketch s;
  const int echo = s.Dense(s.Of(U::kTanh, s.Dense(s.x)));
  const auto cancels = HasSubstr("cancel an input");
  EXPECT_THAT(s.Verdicts(s.Dense(s.Of(B::kSubtract, s.x, echo))),
              ElementsAre(cancels, cancels, "fixed16"));
}

TEST(ProposeTypesTest, TwoFiltersOfTheInputsMayCancel) {
  Sketch s;
  const int left = s.Dense(s.x);
  const auto cancels = HasSubstr("cancel an input");
  EXPECT_THAT(s.Verdicts(s.Dense(s.Of(B::kSubtract, left, s.Dense(s.x)))),
              ElementsAre(cancels, cancels, "fixed16"));
}

TEST(ProposeTypesTest, ANearlySingularMatrixMayCancelWhatInputsShare) {
  const std::vector<float> base = RandomFloats(size_t{kSize} * kSize, 9);
  // One column repeats another, or ten nearly do.
  for (const auto& [copies, gap] : {std::pair(1, 0.0F), {10, 0.01F}}) {
    const auto repeating = [&, n = copies, size = gap](int row, int col,
                                                       float w) {
      const bool is_copy = col >= kSize - n;
      return base[row * kSize + (is_copy ? col - 40 : col)] +
             (is_copy ? size * w : 0);
    };
    Sketch s;
    const int hidden = s.Of(U::kTanh, s.Dense(s.x, repeating));
    EXPECT_THAT(s.Verdicts(s.Dense(hidden, repeating)),
                ElementsAre(HasSubstr("share"), "fixed16"));
  }
}

TEST(ProposeTypesTest, AnOutlierTakesFloat16OnlyWhereThatFitsAndPays) {
  const struct {
    int size;
    float outlier;
    ElementType type;
  } cases[] = {{kSize, 2e4F, ElementType::kFloat32},
               {576, 2e4F, ElementType::kFloat16},
               {576, 1e5F, ElementType::kFloat32}};
  for (const auto& one : cases) {
    Sketch s(one.size);
    const auto spiked = [&](int row, int col, float w) {
      return row == 3 && col == 5 ? one.outlier : w;
    };
    EXPECT_THAT(s.Verdicts(s.Dense(s.x, spiked)),
                ElementsAre(HasSubstr("dwarf")));
    EXPECT_EQ(s.choices[0].type, one.type);
  }
}

}  // namespace
}  // namespace sparse_matmul::internal
