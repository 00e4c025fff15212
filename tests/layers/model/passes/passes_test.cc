// What each pass merges, and what it must leave apart. The tests of plan/ check
// the results of running them.

#include "layers/model/passes/passes.h"

#include <cstddef>
#include <cstdint>
#include <string>
#include <variant>
#include <vector>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "layers/model/graph/graph_builder.h"
#include "tests/layers/model/test_models.h"

namespace sparse_matmul::internal {
namespace {

using ::testing::ElementsAre;
using ::testing::FieldsAre;

constexpr int kUnits = 16;

void FuseScalarCells(StagedGraph& staged) {
  FuseCellProducts(staged, ScalarKernels());
}

class PassesTest : public testing::Test {
 protected:
  int Dense(const std::string& name, int input, int rows) {
    const size_t area = static_cast<size_t>(rows) * builder_.size(input);
    return builder_.AddLinear(
        name, MakeLinear(RandomFloats(area, 1), RandomFloats(rows, 2)), input);
  }

  // A GRU on these x terms, which gives an output.
  void AddGru(int terms) {
    const int state = builder_.AddState("s", std::vector<float>(kUnits));
    const int next =
        builder_.AddGruCell("gru", terms, Dense("h", state, 3 * kUnits), state);
    builder_.SetNext(state, next);
    builder_.AddOutput("y", next);
  }

  // The names of the stages that are left.
  std::vector<std::string> After(void (*pass)(StagedGraph&)) {
    graph_ = GraphBuilder(builder_).Finish().value();
    StagedGraph staged(graph_);
    pass(staged);
    staged.DropAbsorbed();
    stages_ = staged.stages;
    std::vector<std::string> names;
    names.reserve(stages_.size());
    for (const Stage& stage : stages_)
      names.push_back(graph_.nodes[stage.node].name);
    return names;
  }

  GraphBuilder builder_;
  const int x_ = builder_.AddInput("x", 32);
  Graph graph_;
  std::vector<Stage> stages_;
};

TEST_F(PassesTest, AProductAbsorbsItsOnlyReaderIfThatIsAnActivation) {
  const int product = Dense("dense", x_, 8);
  builder_.AddOutput("y",
                     builder_.AddUnary("f", {UnaryFunction::kTanh}, product));
  ASSERT_THAT(After(FuseEpilogues), ElementsAre("dense"));
  EXPECT_EQ(stages_[0].epilogue.size(), 1);
  builder_.AddOutput("raw", product);
  EXPECT_THAT(After(FuseEpilogues), ElementsAre("dense", "f"));
}

TEST_F(PassesTest, AProductAbsorbsAGateAndAResidual) {
  const int product = Dense("dense", x_, 32);
  const int gated = builder_.AddBinary(
      "gate", BinaryFunction::kMultiply, product,
      builder_.AddUnary("sigmoid", {UnaryFunction::kSigmoid}, product));
  const int later = builder_.AddUnary("later", {UnaryFunction::kAbs}, x_);
  builder_.AddOutput(
      "y", builder_.AddBinary("sum", BinaryFunction::kAdd, later, gated));
  ASSERT_THAT(After(FuseEpilogues), ElementsAre("later", "dense"));
  EXPECT_EQ(stages_[1].epilogue.size(), 3);
  EXPECT_THAT(stages_[1].inputs, ElementsAre(x_, later));
}

TEST_F(PassesTest, AProductStaysOutOfARecurrence) {
  const int state = builder_.AddState("s", std::vector<float>(8));
  const int sum = builder_.AddBinary("sum", BinaryFunction::kAdd,
                                     Dense("dense", x_, 8), state);
  builder_.SetNext(state, sum);
  builder_.AddOutput("y", sum);
  EXPECT_THAT(After(FuseEpilogues), ElementsAre("dense", "sum"));
}

TEST_F(PassesTest, ABinaryReadsABroadcastInPlace) {
  std::vector<int32_t> indices(32);
  for (int i = 0; i < 32; ++i) indices[i] = 3 + i / 8;
  const int spread = builder_.AddGather("spread", {x_}, indices);
  builder_.AddOutput(
      "y", builder_.AddBinary("ratio", BinaryFunction::kDivide, x_, spread));
  ASSERT_THAT(After(FindViews), ElementsAre("ratio"));
  EXPECT_EQ(stages_[0].row, 8);
  builder_.AddOutput("raw", spread);
  EXPECT_THAT(After(FindViews), ElementsAre("spread", "ratio"));
}

TEST_F(PassesTest, WindowsThatOverlapAreCopiedOnce) {
  std::vector<int32_t> indices(size_t{14} * 6);
  for (int i = 0; i < 14 * 6; ++i) indices[i] = i / 6 * 2 + i % 6;
  builder_.AddOutput(
      "y", builder_.AddLinear("conv", MakeLinear(RandomFloats(6, 1), {0}, 14),
                              builder_.AddGather("windows", {x_}, indices)));
  ASSERT_THAT(After(ShareWindows), ElementsAre("windows", "conv"));
  EXPECT_EQ(std::get<Gather>(*stages_[0].operation).indices.size(), 32);
  ASSERT_EQ(stages_[1].windows.size(), 1);
  EXPECT_EQ(stages_[1].windows[0].stride, 2);
}

TEST_F(PassesTest, ShortRunsOfWindowsKnowTheirPadding) {
  // Three taps along each of eight rows of four.
  std::vector<int32_t> indices(size_t{32} * 3);
  for (int i = 0; i < 32 * 3; ++i) {
    const int place = i / 3 % 4 + i % 3 - 1;
    indices[i] = place < 0 || place > 3 ? Gather::kZero : i / 12 * 4 + place;
  }
  builder_.AddOutput(
      "y", builder_.AddLinear("conv", MakeLinear(RandomFloats(3, 1), {0}, 32),
                              builder_.AddGather("windows", {x_}, indices)));
  ASSERT_THAT(After(ShareWindows), ElementsAre("windows", "conv"));
  EXPECT_THAT(stages_[1].unpadded,
              ElementsAre(FieldsAre(1, 3), FieldsAre(0, 3), FieldsAre(0, 3),
                          FieldsAre(0, 2)));
}

TEST_F(PassesTest, ASelectionAbsorbsAProductThatNothingElseReads) {
  const int product = Dense("dense", x_, 8);
  builder_.AddOutput(
      "y", builder_.AddSelect("select", product, builder_.AddInput("i", 2)));
  ASSERT_THAT(After(FuseSelections), ElementsAre("select"));
  EXPECT_EQ(stages_[0].inputs[0], x_);
  builder_.AddOutput("raw", product);
  EXPECT_THAT(After(FuseSelections), ElementsAre("dense", "select"));
}

TEST_F(PassesTest, ACellAbsorbsASumOfItsTerms) {
  const int product = Dense("dense", x_, 3 * kUnits);
  const int sum = builder_.AddBinary("sum", BinaryFunction::kAdd, product,
                                     builder_.AddInput("more", 3 * kUnits));
  AddGru(sum);
  ASSERT_THAT(After(FuseCellSums), ElementsAre("dense", "h", "gru"));
  EXPECT_EQ(stages_.back().inputs.size(), 4);
  builder_.AddOutput("raw", sum);
  EXPECT_THAT(After(FuseCellSums), ElementsAre("dense", "sum", "h", "gru"));
}

TEST_F(PassesTest, ACellAbsorbsItsRecurrentProduct) {
  AddGru(Dense("dense", x_, 3 * kUnits));
  EXPECT_THAT(After(FuseScalarCells), ElementsAre("dense", "gru"));
}

TEST_F(PassesTest, ACellAbsorbsAThinProductToo) {
  AddGru(Dense("thin", builder_.AddInput("sample", 1), 3 * kUnits));
  EXPECT_THAT(After(FuseScalarCells), ElementsAre("gru"));
}

TEST_F(PassesTest, AProductIsTiedToTheCellThatAloneReadsIt) {
  const int product = Dense("dense", x_, 3 * kUnits);
  AddGru(product);
  ASSERT_THAT(After(TieProductsToCells), ElementsAre("dense", "h", "gru"));
  EXPECT_EQ(stages_[0].cell, 2);
  builder_.AddOutput("raw", product);
  After(TieProductsToCells);
  EXPECT_EQ(stages_[0].cell, kNone);
  EXPECT_EQ(stages_[1].cell, 2);
}

}  // namespace
}  // namespace sparse_matmul::internal
