#include "tools/import/front/passes/check_nan_constants.h"

#include <cmath>
#include <utility>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "layers/model/graph/graph_builder.h"
#include "tests/support/status_matchers.h"

namespace sparse_matmul::internal::importer {
namespace {

Graph WithNan(BinaryFunction function) {
  GraphBuilder builder;
  const int x = builder.AddInput("x", 2);
  const int constant = builder.AddConstant("c", {1, std::nanf("")});
  builder.AddOutput("y", builder.AddBinary("uses", function, x, constant));
  return std::move(builder).Release();
}

TEST(CheckNanConstantsTest, RefusesArithmeticButNotAComparison) {
  EXPECT_THAT(CheckNanConstants(WithNan(BinaryFunction::kAdd)),
              FailsWith("layer \"uses\": a constant is NaN"));
  EXPECT_TRUE(CheckNanConstants(WithNan(BinaryFunction::kEqual)).ok());
}

}  // namespace
}  // namespace sparse_matmul::internal::importer
