// The elementwise kernels, against the C library in float64.

#include <cmath>
#include <limits>
#include <vector>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "numerics/cpu_features.h"
#include "numerics/kernels/kernel_table.h"
#include "tests/layers/model/graph_oracle.h"
#include "tests/layers/model/numpy_answers.h"
#include "tests/layers/model/test_models.h"
#include "tests/support/isas.h"

namespace sparse_matmul::internal {
namespace {

using csrblocksparse::test::ForEachIsa;

// Dense from -100 to 100 and thinner up to 1e5, then each power of ten and the
// special values.
std::vector<float> Arguments() {
  std::vector<float> all = {0, INFINITY, -INFINITY, NAN};
  for (const float x : RandomFloats(20'000, 0)) all.push_back(100 * x * x * x);
  for (const float x : RandomFloats(2'000, 1)) all.push_back(1e5F * x * x * x);
  for (int power = -37; power <= 38; ++power) {
    all.push_back(std::pow(10.0F, static_cast<float>(power)));
    all.push_back(-all.back());
  }
  return all;
}

bool IsClose(float actual, double exact, double relative, double absolute) {
  if (std::isnan(exact)) return std::isnan(actual);
  if (std::abs(exact) > std::numeric_limits<float>::max())
    return actual == std::copysign(INFINITY, exact);
  return std::abs(actual - exact) <= relative * std::abs(exact) + absolute +
                                         2 * std::numeric_limits<float>::min();
}

double AbsoluteError(UnaryFunction function) {
  if (function == UnaryFunction::kErf) return 6e-7;
  if (function == UnaryFunction::kSin || function == UnaryFunction::kCos)
    return 2e-7;
  return function == UnaryFunction::kElu ? 1e-7 : 0;
}

// The same bits, except that any NaN is as good as another.
MATCHER(SameBits, "") {
  const auto [a, b] = arg;
  return std::isnan(a) ? std::isnan(b)
                       : a == b && std::signbit(a) == std::signbit(b);
}

TEST(FunctionsTest, TheOracleGivesNumpysAnswers) {
  const auto exactly = [](auto... arguments) { return Exactly(arguments...); };
  ExpectNumpysAnswers(exactly, exactly, 1e-14);
}

TEST(FunctionsTest, UnaryFunctionsKeepTheirErrorBoundsAndAgreeAcrossIsas) {
  const std::vector<float> in = Arguments();
  const auto count = static_cast<int>(in.size());
  const ScopedFloatMode mode;
  for (int f = 0; f < kUnaryFunctions; ++f) {
    const Unary unary{static_cast<UnaryFunction>(f), 0.25F, 3};
    const double absolute = AbsoluteError(unary.function);
    std::vector<float> scalar(count);
    ScalarKernels().unary[f](in.data(), count, unary.alpha, unary.beta,
                             scalar.data());
    for (int i = 0; i < count; ++i) {
#ifdef __MINGW32__
      // Its C library loses the precision of a large angle.
      if ((unary.function == UnaryFunction::kSin ||
           unary.function == UnaryFunction::kCos) &&
          std::abs(in[i]) > 1e9)
        continue;
#endif
      ASSERT_TRUE(IsClose(scalar[i], Exactly(unary, in[i]), 5e-7, absolute))
          << "function " << f << " of " << in[i] << " gave " << scalar[i];
    }
    const auto flush = [](std::vector<float>& values) {
      if (csrblocksparse::test::kHasFloatMode) return;
      for (float& x : values)
        x = std::fpclassify(x) == FP_SUBNORMAL ? 0 * x : x;
    };
    flush(scalar);
    ForEachIsa([&] {
      std::vector<float> out = in;
      ActiveKernelsOrDie().unary[f](out.data(), count, unary.alpha, unary.beta,
                                    out.data());
      flush(out);
      EXPECT_THAT(out, testing::Pointwise(SameBits(), scalar))
          << "function " << f;
    });
  }
}

TEST(FunctionsTest, BinaryFunctionsTakeEitherOperandAlone) {
  const std::vector<float> values = {0,  1,        -1,        2,     -2,    3,
                                     -3, 0.5F,     -0.5F,     1e-3F, 7.25F, -11,
                                     20, INFINITY, -INFINITY, NAN};
  const auto count = static_cast<int>(values.size());
  const ScopedFloatMode mode;
  ForEachIsa([&] {
    for (int f = 0; f < kBinaryFunctions; ++f) {
      const auto function = static_cast<BinaryFunction>(f);
      const double relative = function == BinaryFunction::kPower ? 1e-5 : 6e-8;
      for (const float& lone : values) {
        std::vector<float> left(count);
        std::vector<float> right(count);
        ActiveKernelsOrDie().binary[f]({&lone, true}, {values.data()}, {count},
                                       left.data());
        ActiveKernelsOrDie().binary[f]({values.data()}, {&lone, true}, {count},
                                       right.data());
        for (int i = 0; i < count; ++i) {
          EXPECT_TRUE(IsClose(left[i], Exactly(function, lone, values[i]),
                              relative, 0) &&
                      IsClose(right[i], Exactly(function, values[i], lone),
                              relative, 0))
              << "function " << f << " of " << lone << " and " << values[i]
              << " gave " << left[i] << " and " << right[i];
        }
      }
    }
  });
}

TEST(FunctionsTest, ReductionsAndPartialVectorsStopAtTheirEnds) {
  ForEachIsa([] {
    const KernelTable& kernels = ActiveKernelsOrDie();
    for (int n = 1; n <= 20; ++n) {
      // -1, -2, ..., -n, and then a value that would show if it were used.
      std::vector<float> in(n + 1, 1e9F);
      for (int i = 0; i < n; ++i) in[i] = static_cast<float>(-1 - i);
      float results[kReductions];
      for (int f = 0; f < kReductions; ++f)
        kernels.reduce[f](in.data(), n, 1, &results[f]);
      EXPECT_THAT(results, testing::ElementsAre(-0.5 * n * (n + 1),
                                                -0.5 * (n + 1), -1, -1));
      EXPECT_EQ(kernels.max_magnitude(in.data(), n), n);

      std::vector<float> out(n + 1, -7);
      kernels.unary[static_cast<int>(UnaryFunction::kAbs)](in.data(), n, 0, 0,
                                                           out.data());
      for (int i = 0; i <= n; ++i) EXPECT_EQ(out[i], i < n ? i + 1 : -7);
    }
  });
}

TEST(FunctionsTest, AMaximumIsNanOnlyInTheRunThatHoldsOne) {
  ForEachIsa([] {
    const ReduceKernel maximum =
        ActiveKernelsOrDie().reduce[static_cast<int>(Reduction::kMaximum)];
    for (const int run : {1, 3, 8, 19, 41}) {
      for (int place = 0; place < run; ++place) {
        std::vector<float> in(size_t{3} * run, -INFINITY);
        in[run + place] = place % 2 == 0 ? NAN : -NAN;
        in[2 * run + place] = INFINITY;
        std::vector<float> out(3);
        maximum(in.data(), run, 3, out.data());
        EXPECT_THAT(
            out, testing::ElementsAre(-INFINITY, testing::IsNan(), INFINITY));
      }
    }
  });
}

TEST(FunctionsTest, WhereCopiesTheChosenSideWhateverTheOtherHolds) {
  const std::vector<float> values = {-0.0F,    0,         1.5F, -2, 3e38F,
                                     INFINITY, -INFINITY, NAN,  7};
  const auto count = static_cast<int>(values.size());
  const std::vector<float> conditions = {1, 0, 0, 1, 1, 0, 1, 0, 1};
  const ScopedFloatMode mode;
  ForEachIsa([&] {
    const auto where = ActiveKernelsOrDie().where;
    for (const float& lone : values) {
      std::vector<float> first = values;
      std::vector<float> second = values;
      for (int i = 0; i < count; ++i)
        (conditions[i] == 1 ? second : first)[i] = lone;
      std::vector<float> out(count);
      where({conditions.data()}, {values.data()}, {&lone, true}, count,
            out.data());
      EXPECT_THAT(out, testing::Pointwise(SameBits(), first));
      where({conditions.data()}, {&lone, true}, {values.data()}, count,
            out.data());
      EXPECT_THAT(out, testing::Pointwise(SameBits(), second));
      where({conditions.data(), true}, {values.data()}, {&lone, true}, count,
            out.data());
      EXPECT_THAT(out, testing::Pointwise(SameBits(), values));
    }
  });
}

}  // namespace
}  // namespace sparse_matmul::internal
