// The values that MatMul gives, on every usable ISA.

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>
#include <string>
#include <thread>
#include <vector>

#include "absl/functional/function_ref.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "oneapi/tbb/global_control.h"
#include "oneapi/tbb/task_arena.h"
#include "sparse_matmul/isa.h"
#include "sparse_matmul/matmul.h"
#include "tests/numerics/dense/oracle.h"
#include "tests/support/status_matchers.h"

namespace sparse_matmul::internal {
namespace {

using csrblocksparse::fp16;
using ::testing::Each;
using ::testing::PrintToString;

constexpr DType kTypes[] = {DType::kFloat16, DType::kFloat32, DType::kFloat64};

struct Case {
  Sizes x;
  Sizes y;
  bool transpose_x = false;
  bool transpose_y = false;
  std::vector<int> perm = {};
};

struct Layouts {
  Layout x = Layout::kC;
  Layout y = Layout::kC;
  Layout out = Layout::kC;
};

// Not the tests' ForEachIsa, whose emulated ISAs MatMul would take for real.
void InEveryMode(MatMulOptions options,
                 absl::FunctionRef<void(const MatMulOptions&)> check) {
  const absl::StatusOr<std::string> before = ActiveIsa();
  ASSERT_THAT(before, IsOk());
  for (const std::string& isa : UsableIsas()) {
    ASSERT_THAT(ForceIsa(isa), IsOk());
    for (const bool reproducible : {false, true}) {
      SCOPED_TRACE(isa + (reproducible ? ", reproducible" : ""));
      options.reproducible = reproducible;
      check(options);
    }
  }
  ASSERT_THAT(ForceIsa(*before), IsOk());
}

void Check(const Case& c, DType type, Layouts layouts = {}) {
  SCOPED_TRACE(DTypeName(type) + PrintToString(c.x) + " by " +
               PrintToString(c.y) + ", perm " + PrintToString(c.perm) +
               ", layouts " + PrintToString(layouts));
  TestArray x(type, c.x, layouts.x);
  TestArray y(type, c.y, layouts.y);
  const MatMulOptions basic{c.transpose_x, c.transpose_y, c.perm};
  const ExpectedProduct expected(x.view(), y.view(), basic);
  const TestArray stale(type, expected.shape(), layouts.out);
  InEveryMode(basic, [&](const MatMulOptions& options) {
    TestArray out = stale;
    ASSERT_THAT(MatMulInto(x.view(), y.view(), out.view(), options), IsOk());
    EXPECT_TRUE(expected.Matches(out.view(), options.reproducible));
    EXPECT_TRUE(layouts.out == Layout::kC || out.GapsAreUntouched());
  });
}

void CheckEachType(const std::vector<Case>& cases, Layouts layouts = {}) {
  for (const Case& c : cases) {
    for (const DType type : kTypes) Check(c, type, layouts);
  }
}

TEST(MatMulTest, VectorsMatricesAndBatches) {
  CheckEachType({{{1024}, {1024}},
                 {{4, 4}, {4, 4}},
                 {{4, 16}, {16, 32}},
                 {{5, 4, 16}, {5, 16, 32}},
                 {{4, 16}, {16}},
                 {{4, 16}, {16, 1}},
                 {{16}, {16, 5}},
                 {{8, 16, 4}, {1, 4, 16}},
                 {{1, 1, 1, 1}, {1, 1, 1, 1}},
                 {{3, 1, 2, 5}, {4, 5, 7}},
                 {{2, 3, 4, 5}, {5}},
                 {{6, 1, 5}, {5, 7}},
                 {{2, 5}, {3, 5, 1}}});
}

TEST(MatMulTest, Transposes) {
  CheckEachType({{{16, 4}, {16, 32}, true, false},
                 {{5, 16, 4}, {5, 16, 32}, true, false},
                 {{8, 4, 16}, {4, 16}, true, false},
                 {{4, 16}, {32, 16}, false, true},
                 {{4, 16}, {3, 32, 16}, false, true},
                 {{16, 4}, {32, 16}, true, true}});
}

TEST(MatMulTest, AVectorIgnoresItsFlag) {
  CheckEachType({{{9}, {9}, true, true},
                 {{9}, {9, 3}, true, false},
                 {{3, 9}, {9}, false, true}});
}

TEST(MatMulTest, LargeBatchesOfFourAxes) {
  for (const Case& c : std::vector<Case>{
           {{10, 12, 128, 64}, {10, 12, 128, 64}, false, true},
           {{10, 12, 64, 128}, {10, 12, 128, 64}, true, true},
           {{128}, {10, 12, 128, 64}, true, false},
           {{10, 1, 128, 64}, {10, 12, 64, 128}, false, false, {0, 1, 3, 2}}}) {
    Check(c, DType::kFloat32);
  }
}

TEST(MatMulTest, EveryPermutationOfTheResult) {
  CheckEachType({{{32, 64}, {64, 128}, false, false, {1, 0}},
                 {{7}, {3, 7, 5}, false, false, {1, 0}}});
  std::vector<int> perm = {0, 1, 2, 3};
  do {
    CheckEachType({{{2, 1, 5, 7}, {3, 7, 18}, false, false, perm}});
  } while (std::next_permutation(perm.begin(), perm.end()));
}

TEST(MatMulTest, EmptyAxes) {
  CheckEachType({{{0}, {0}},
                 {{3, 0}, {0, 20}},
                 {{2, 3, 0}, {2, 0, 4}},
                 {{2, 200, 0}, {0}},
                 {{0, 3}, {3, 4}},
                 {{3, 4}, {4, 0}},
                 {{0, 3, 4}, {1, 4, 5}}});
}

// Small enough to run on an emulated CPU.
TEST(MatMulTest, EveryKernel) {
  CheckEachType({{{130, 131}, {131, 5}},
                 {{17, 9}, {20, 17}, true, true},
                 {{33}, {33, 70}},
                 {{9, 33}, {33}},
                 {{33}, {33}}});
}

TEST(MatMulTest, EveryEdgeOfATile) {
  for (int64_t rows = 1; rows <= 15; ++rows) {
    for (const int64_t cols : {1, 3, 8, 17, 33, 65, 129})
      CheckEachType({{{rows, 19}, {19, cols}}});
  }
}

TEST(MatMulTest, EveryLayoutOfEachArray) {
  const std::vector<Layout> apart = {Layout::kC, Layout::kFortran,
                                     Layout::kPadded, Layout::kSpread,
                                     Layout::kReversed};
  std::vector<Layout> all = apart;
  all.push_back(Layout::kRepeated);
  for (const Layout x : all) {
    for (const Layout y : all) {
      for (const Layout out : apart) {
        CheckEachType({{{17, 18}, {18, 19}},
                       {{3, 129}, {129, 130}},
                       {{2, 3, 9}, {9, 4}},
                       {{20}, {20, 9}},
                       {{9, 20}, {20}},
                       {{5, 1}, {1, 20}},
                       {{20}, {20}}},
                      {x, y, out});
      }
    }
  }
}

TEST(MatMulTest, MatricesThatSpanSeveralBlocks) {
  const std::vector<Case> cases = {
      {{515, 259}, {259, 19}}, {{5, 259}, {259, 515}}, {{7, 600}, {600, 37}},
      {{300, 9}, {9, 37}},     {{600}, {600, 150}},    {{5000}, {5000}}};
  CheckEachType(cases);
  CheckEachType(cases, {Layout::kFortran, Layout::kFortran, Layout::kFortran});
  CheckEachType(cases, {Layout::kSpread, Layout::kReversed, Layout::kSpread});
}

TEST(MatMulTest, AnyNumberOfThreads) {
  for (const int threads : {1, 2, 3, 6}) {
    SCOPED_TRACE(threads);
    const tbb::global_control allow(
        tbb::global_control::max_allowed_parallelism, threads);
    tbb::task_arena(threads).execute([] {
      for (const Case& c : std::vector<Case>{{{150, 131}, {131, 170}},
                                             {{3, 20000}, {20000, 5}},
                                             {{5, 70, 90}, {5, 90, 80}},
                                             {{301, 9, 20}, {301, 20, 17}},
                                             {{700, 600}, {600}}}) {
        Check(c, DType::kFloat32);
      }
    });
  }
}

TEST(MatMulTest, SeveralCallersAtOnce) {
  TestArray x(DType::kFloat32, {8, 64, 64});
  const ExpectedProduct expected(x.view(), x.view(), {});
  std::vector<std::thread> callers(3);
  for (std::thread& caller : callers) {
    caller = std::thread([&] {
      const absl::StatusOr<OwnedTensor> out = MatMul(x.view(), x.view());
      ASSERT_THAT(out, IsOk());
      EXPECT_TRUE(expected.Matches(out->view(), /*exactly=*/false));
    });
  }
  for (std::thread& caller : callers) caller.join();
}

TEST(MatMulTest, Float16IsSummedInFloat32) {
  // In float16, the sum would stop at 2048.
  const std::vector<fp16> ones(3 * 5000, fp16(1.0F));
  InEveryMode({}, [&](const MatMulOptions& options) {
    const absl::StatusOr<OwnedTensor> out =
        MatMul({ones.data(), {3, 5000}}, {ones.data(), {5000, 3}}, options);
    ASSERT_THAT(out, IsOk());
    EXPECT_THAT(Elements(out->view()), Each(5000));
  });
}

TEST(MatMulTest, EveryFloat16SurvivesOrOverflows) {
  std::vector<fp16> all;
  all.reserve(1 << 16);
  for (int bits = 0; bits < 1 << 16; ++bits)
    all.emplace_back(static_cast<uint16_t>(bits));
  const fp16 factor(1.5F);
  InEveryMode({}, [&](const MatMulOptions& options) {
    const absl::StatusOr<OwnedTensor> out =
        MatMul({&factor, {1}}, {all.data(), {1, 1 << 16}}, options);
    ASSERT_THAT(out, IsOk());
    for (int i = 0; i < 1 << 16; ++i) {
      const auto expected =
          static_cast<float>(fp16(1.5F * static_cast<float>(all[i])));
      const auto actual = static_cast<float>(out->values<fp16>()[i]);
      ASSERT_TRUE(std::isnan(expected) ? std::isnan(actual)
                                       : actual == expected)
          << i;
    }
  });
}

TEST(MatMulTest, InfinityReachesOnlyItsOwnRow) {
  for (const int64_t size : {5, 131}) {
    std::vector<float> x(size * size, 1);
    const std::vector<float> y = x;
    x[size] = std::numeric_limits<float>::infinity();
    std::vector<double> expected(size * size, static_cast<double>(size));
    std::fill_n(&expected[size], size, x[size]);
    InEveryMode({}, [&](const MatMulOptions& options) {
      const absl::StatusOr<OwnedTensor> out =
          MatMul({x.data(), {size, size}}, {y.data(), {size, size}}, options);
      ASSERT_THAT(out, IsOk());
      EXPECT_EQ(Elements(out->view()), expected);
    });
  }
}

}  // namespace
}  // namespace sparse_matmul::internal
