#include "tools/import/front/passes/merge_scans.h"

#include <cstddef>
#include <string>
#include <vector>

#include "gtest/gtest.h"
#include "layers/model/graph/graph_builder.h"
#include "tests/layers/model/test_models.h"
#include "tests/tools/import/front/passes/same_results.h"

namespace sparse_matmul::internal::importer {
namespace {

constexpr int kSteps = 5;

class MergeScansTest : public testing::Test {
 protected:
  // Returns its hidden states, whose first is `start` or else an input.
  int Add(size_t gates, int units, int start = -1) {
    const std::string name = std::to_string(count_++);
    const size_t rows = gates * units;
    std::vector<int> inputs = {
        builder_.AddInput("x" + name, kSteps * static_cast<int>(rows)),
        start < 0 ? builder_.AddInput("h" + name, units)
                  : builder_.AddSlice(name, start, 0, units)};
    if (gates == 4) inputs.push_back(builder_.AddInput("c" + name, units));
    const Scan scan{MakeLinear(RandomFloats(rows * units, count_),
                               RandomFloats(rows, count_ + 9), kSteps)};
    const std::vector<int> outputs = builder_.AddScan(name, scan, inputs);
    for (const int output : outputs)
      builder_.AddOutput(std::to_string(output), output);
    return outputs[0];
  }

  int ScansLeft() const {
    int count = 0;
    for (const Node& node : AfterPass(MergeScans, builder_).nodes)
      count += LayerOf(node) != nullptr ? 1 : 0;
    return count;
  }

  GraphBuilder builder_;
  unsigned count_ = 0;
};

TEST_F(MergeScansTest, SmallOnesOfAKindRunSideBySide) {
  for (const int units : {4, 3, 9}) Add(3, units);
  EXPECT_EQ(ScansLeft(), 1);
  for (const int units : {5, 2}) Add(4, units);
  EXPECT_EQ(ScansLeft(), 2);
}

TEST_F(MergeScansTest, OneThatNeedsAnotherStaysApart) {
  Add(3, 4, Add(3, 4));
  EXPECT_EQ(ScansLeft(), 2);
}

TEST_F(MergeScansTest, LargeOnesStayApart) {
  for (const int units : {20, 20}) Add(3, units);
  EXPECT_EQ(ScansLeft(), 2);
}

}  // namespace
}  // namespace sparse_matmul::internal::importer
