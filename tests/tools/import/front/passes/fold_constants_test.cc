#include "tools/import/front/passes/fold_constants.h"

#include <initializer_list>

#include "gtest/gtest.h"

namespace sparse_matmul::internal::importer {
namespace {

Elements Numbers(std::initializer_list<double> numbers) {
  Elements elements;
  for (const double x : numbers) elements.push_back(Element::Number(x));
  return elements;
}

TEST(FoldConstantsTest, ComputesNumbers) {
  const Elements x = Numbers({-3, 2, 7});
  EXPECT_EQ(FoldConstants({UnaryFunction::kLeakyRelu, 0.5F}, x[0]).number(),
            -1.5);
  EXPECT_EQ(FoldConstants(BinaryFunction::kDivide, x[2], x[1]).number(), 3.5);
  EXPECT_EQ(FoldConstants(Reduction::kMean, x).number(), 2);
}

TEST(FoldConstantsTest, FollowsTheLengthOfTheTimeAxis) {
  const Element length = Element::Symbolic(Symbol::kLength, 1, 3);
  EXPECT_EQ(
      FoldConstants(BinaryFunction::kMultiply, length, Element::Number(2)),
      Element::Symbolic(Symbol::kLength, 2, 6));
  EXPECT_EQ(FoldConstants({UnaryFunction::kSqrt}, length),
            Element::Symbolic(Symbol::kUnknown));
}

TEST(FoldConstantsTest, MultipliesEachGroupAtEachPositionInFloat64) {
  const Weights weights{2, 1, 2, {1, 2, 3, 4}, {10, 20}};
  EXPECT_EQ(FoldConstants(weights, Numbers({1, 1, 1, 0, 0x1p40, 1, 0, 1})),
            Numbers({13, 23, 0x1p40 + 12, 24}));
}

}  // namespace
}  // namespace sparse_matmul::internal::importer
