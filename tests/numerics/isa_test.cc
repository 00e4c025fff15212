#include "sparse_matmul/isa.h"

#include <cstdlib>
#include <iostream>
#include <string>

#include "absl/strings/str_join.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "sparse_matmul/layers/loaders.h"
#include "sparse_matmul/layers/sparse_linear_layer.h"
#include "tests/support/status_matchers.h"
#include "tests/support/system.h"

namespace sparse_matmul {
namespace {

using internal::FailsWith;
using internal::IsOk;

std::string UsableList() {
  return "the usable ISAs are " + absl::StrJoin(UsableIsas(), ", ");
}

TEST(IsaTest, ScalarIsAlwaysUsableAndLast) {
#ifdef __wasm__
  GTEST_SKIP() << "WebAssembly has no fallback";
#endif
  EXPECT_EQ(UsableIsas().back(), "scalar");
}

TEST(IsaTest, EachUsableOneCanBeForced) {
  const std::string before = ActiveIsa().value();
  for (const std::string& isa : UsableIsas()) {
    EXPECT_THAT(ForceIsa(isa), IsOk());
    EXPECT_EQ(ActiveIsa().value(), isa);
  }
  EXPECT_THAT(ForceIsa(before), IsOk());
}

TEST(IsaTest, ForcingAnUnknownOneListsTheUsableOnesAndChangesNothing) {
  const std::string before = ActiveIsa().value();
  EXPECT_THAT(ForceIsa("mmx"), FailsWith("'mmx'"));
  EXPECT_THAT(ForceIsa(""), FailsWith(UsableList()));
  EXPECT_EQ(ActiveIsa().value(), before);
}

#if GTEST_HAS_DEATH_TEST
using testing::ExitedWithCode;

// The variable is read once, so each case needs a process that starts afresh.
class IsaVariableDeathTest : public testing::Test {
 protected:
  IsaVariableDeathTest() { GTEST_FLAG_SET(death_test_style, "threadsafe"); }

  template <typename Function>
  [[noreturn]] static void PrintWith(const char* value, Function function) {
    csrblocksparse::test::SetVariable("SPARSE_MATMUL_ISA", value);
    std::cerr << function();
    std::_Exit(0);
  }

  static std::string Active() {
    return ActiveIsa().value_or(ActiveIsa().status().ToString());
  }
};

TEST_F(IsaVariableDeathTest, ChoosesByName) {
  EXPECT_EXIT(PrintWith("scalar", Active), ExitedWithCode(0), "^scalar$");
}

TEST_F(IsaVariableDeathTest, EmptyMeansTheFastest) {
  EXPECT_EXIT(PrintWith("", Active), ExitedWithCode(0),
              "^" + UsableIsas().front() + "$");
}

TEST_F(IsaVariableDeathTest, AnUnknownNameIsAnErrorThatListsTheUsableOnes) {
  EXPECT_EXIT(PrintWith("mmx", Active), ExitedWithCode(0),
              "SPARSE_MATMUL_ISA names 'mmx'.*" + UsableList());
}

TEST_F(IsaVariableDeathTest, ForceIsaOverridesAnUnknownName) {
  const auto force = [] { return ForceIsa("scalar").ok() ? Active() : ""; };
  EXPECT_EXIT(PrintWith("mmx", force), ExitedWithCode(0), "^scalar$");
}

TEST_F(IsaVariableDeathTest, LoadersReturnTheErrorAndConstructorsAbortWithIt) {
  const auto load = [] {
    csrblocksparse::SparseLinearLayer<float, float> layer;
    return LoadSparseLayer("unread_", /*zipped=*/false, &layer);
  };
  const auto construct = [] {
    return csrblocksparse::CreateRandomLayer<float, float>(4, 4, 0).rows();
  };
  EXPECT_EXIT(PrintWith("mmx", load), ExitedWithCode(0), UsableList());
  EXPECT_DEATH(PrintWith("mmx", construct), UsableList());
}
#endif

}  // namespace
}  // namespace sparse_matmul
