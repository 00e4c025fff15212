#include "tools/import/front/passes/fold_constants.h"

#include <initializer_list>

#include "gtest/gtest.h"
#include "tests/layers/model/numpy_answers.h"

namespace sparse_matmul::internal::importer {
namespace {

Elements Numbers(std::initializer_list<double> numbers) {
  Elements elements;
  for (const double x : numbers) elements.push_back(Element::Number(x));
  return elements;
}

TEST(FoldConstantsTest, GivesNumpysAnswers) {
  const auto fold = [](auto function, auto... operands) {
    return FoldConstants(function, Element::Number(operands)...).number();
  };
  ExpectNumpysAnswers(fold, fold, 1e-7);
}

TEST(FoldConstantsTest, Reduces) {
  const Elements x = Numbers({-3, 2, 7});
  EXPECT_EQ(FoldConstants(Reduction::kSum, x).number(), 6);
  EXPECT_EQ(FoldConstants(Reduction::kMean, x).number(), 2);
  EXPECT_EQ(FoldConstants(Reduction::kMaximum, x).number(), 7);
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
