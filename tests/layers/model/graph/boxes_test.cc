// Gathers with a pattern, through the file and the copies that run them.

#include "layers/model/graph/boxes.h"

#include <cstdint>
#include <random>
#include <utility>
#include <vector>

#include "gtest/gtest.h"
#include "layers/model/graph/graph_builder.h"
#include "tests/layers/model/test_models.h"
#include "tests/support/isas.h"

namespace sparse_matmul::internal {
namespace {

constexpr int kSource = 4000;

// A few views of up to three axes, end to end.
std::vector<int32_t> RandomViews(unsigned seed) {
  std::mt19937 random(seed);
  const auto any = [&](std::vector<int> choices) {
    return choices[random() % choices.size()];
  };
  std::vector<int32_t> indices;
  for (int views = any({1, 2, 3}); views > 0; --views) {
    std::vector<int32_t> view = {any({1000, 1501})};
    for (int axes = any({1, 2, 3}); axes > 0; --axes) {
      const int stride = any({0, 1, 1, 2, -1, 3, 20});
      const std::vector<int32_t> inner = view;
      for (int i = 1, size = any({2, 3, 4, 7, 17, 33}); i < size; ++i) {
        for (const int32_t index : inner) view.push_back(index + i * stride);
      }
    }
    indices.insert(indices.end(), view.begin(), view.end());
    indices.insert(indices.end(), any({0, 1, 20}), Gather::kZero);
  }
  return indices;
}

TEST(BoxesTest, ATransposeIsOneBox) {
  std::vector<int32_t> indices(35);
  for (int i = 0; i < 35; ++i) indices[i] = i % 5 * 7 + i / 5;
  EXPECT_EQ(FindBoxes(indices, {}).value_or(std::vector<Box>()).size(), 1);
}

TEST(BoxesTest, ViewsSurviveTheFileAndAreCopiedExactly) {
  const std::vector<float> inputs = RandomFloats(size_t{2} * kSource, 0);
  for (unsigned seed = 0; seed < 60; ++seed) {
    SCOPED_TRACE(seed);
    const std::vector<int32_t> indices = RandomViews(seed);
    GraphBuilder builder;
    const int x = builder.AddInput("x", kSource);
    // It takes format 4, which has boxes.
    const int same = builder.AddWhere("same", x, x, x);
    builder.AddOutput("y", builder.AddGather("views", {same}, indices));
    const Model model =
        LoadAs(std::move(builder).Finish().value(), ElementType::kFloat32);
    std::vector<float> expected;
    for (const int first : {0, kSource}) {
      for (const int32_t index : indices)
        expected.push_back(index == Gather::kZero ? 0 : inputs[first + index]);
    }
    csrblocksparse::test::ForEachIsa(
        [&] { EXPECT_EQ(RunModel(model, inputs), expected); });
  }
}

}  // namespace
}  // namespace sparse_matmul::internal
