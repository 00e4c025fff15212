// The smallest reader there could be: it has no file, and one layer.

#include "tools/import/front/convert_source.h"

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "numerics/platform/status_macros.h"
#include "tests/support/status_matchers.h"
#include "tools/import/front/layers/convolution.h"
#include "tools/import/front/run_layer.h"

namespace sparse_matmul::internal::importer {
namespace {

using Tensors = std::vector<Tensor>;

// A convolution of three taps along a dynamic axis, with these pads.
SourceModel Convolution(const Shape& pads) {
  SourceModel source;
  SourceInput& input = source.inputs.emplace_back();
  input.name = "x";
  input.axes = {{1, ""}, {2, ""}, {std::nullopt, "time"}};
  source.outputs = {"y"};
  source.may_have_memory = true;
  source.evaluate = [pads](const std::map<std::string, Tensor>& inputs,
                           Context context,
                           Work& /*work*/) -> absl::StatusOr<Tensors> {
    const Tensor weights({4, 2, 3}, Elements(24, Element::Number(0.5)));
    ConvOptions options;
    options.window.pads = pads;
    const auto layer =
        [&](Context& inner,
            const LayerInputs& given) -> absl::StatusOr<Tensors> {
      SM_ASSIGN_OR_RETURN(const Tensor y, Convolve(inner, *given[0], weights,
                                                   nullptr, options));
      return Tensors{y};
    };
    context.layer = "the convolution";
    context.emitter.set_name("conv");
    Tensors outputs;
    absl::Status status = RunLayer(context, {&inputs.at("x")}, layer, outputs);
    if (status.ok()) return outputs;
    AddRefusal(context.findings, context.layer, status);
    return status;
  };
  return source;
}

TEST(ConvertSourceTest, StreamsACausalLayer) {
  const auto model = ConvertSource(Convolution({2, 0}), {});
  ASSERT_TRUE(model.ok()) << model.status();
  EXPECT_EQ(StateSize(model->graph), 4);
  EXPECT_THAT(model->notes,
              testing::Contains(
                  "the convolution keeps 2 frames of the time axis as state"));
}

TEST(ConvertSourceTest, OneThatLooksAheadComesLate) {
  const auto model = ConvertSource(Convolution({1, 1}), {});
  ASSERT_TRUE(model.ok()) << model.status();
  EXPECT_EQ(LatencyOf(model->graph), 1);
}

TEST(ConvertSourceTest, RefusesFramesThatComeBeforeTheFirstStep) {
  EXPECT_THAT(ConvertSource(Convolution({3, 0}), {}),
              FailsWith("frames that belong to no step"));
}

}  // namespace
}  // namespace sparse_matmul::internal::importer
