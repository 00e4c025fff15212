// fixed16 and int8 models give the same bits on every ISA and architecture.

#include <cmath>
#include <filesystem>
#include <functional>
#include <limits>
#include <set>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "absl/strings/str_cat.h"
#include "gtest/gtest.h"
#include "layers/model/file/model_file.h"
#include "layers/model/graph/graph_builder.h"
#include "tests/layers/model/test_models.h"
#include "tests/portability/recording.h"
#include "tests/support/generators.h"
#include "tests/support/isas.h"
#include "tests/support/shared_data.h"

#ifdef HAS_IMPORTERS
#include "tools/import/arrays/npy.h"
#include "tools/import/import.h"
#endif

namespace sparse_matmul::internal {
namespace {

namespace test = csrblocksparse::test;

using MakeGraph = std::function<Graph()>;
using MakeInputs = std::function<std::vector<float>(size_t step_size)>;

// Unlike `RunModel`, this allows values that are not finite.
std::vector<float> Outputs(const Model& model,
                           const std::vector<float>& inputs) {
  std::vector<float> outputs(inputs.size() / model.input_size() *
                             model.output_size());
  EXPECT_NE(model.NewStream()->Run(inputs, absl::MakeSpan(outputs)),
            StepResult::kWrongSize);
  return outputs;
}

void ExpectSameOutputs(const std::string& name, ElementType type,
                       const MakeGraph& graph, const MakeInputs& make_inputs) {
  const std::string stem = absl::StrCat(name, ".", NameOf(type));
  const auto file = Recorded(stem + ".smm", [&] {
    return SerializeModel(Encoded(graph(), type)).value();
  });
  const absl::StatusOr<Model> model = Model::LoadFromMemory(file);
  ASSERT_TRUE(model.ok()) << model.status();
  const auto inputs = Recorded(
      stem + ".input", [&] { return make_inputs(model->input_size()); });
  ExpectSameBitsEverywhere(stem, [&] { return Outputs(*model, inputs); });
}

void ExpectSameOutputs(const std::string& name, const MakeGraph& graph,
                       const MakeInputs& inputs) {
  ExpectSameOutputs(name, ElementType::kFixed16, graph, inputs);
  ExpectSameOutputs(name, ElementType::kInt8, graph, inputs);
  ExpectSameOutputs(name, ElementType::kInt8x16, graph, inputs);
}

// Enough for a full batch of steps and a short one.
std::vector<float> RandomSteps(size_t step_size) {
  return RandomFloats(11 * step_size, 1);
}

TEST(PortableModelsTest, RandomGraphs) {
  for (unsigned seed = 0; seed < 10; ++seed) {
    ExpectSameOutputs(
        absl::StrCat(seed), [&] { return RandomGraph(seed); }, RandomSteps);
  }
}

// With a kept diagonal, and inputs that each position has to itself.
Graph PrunedLayer(test::Block block) {
  constexpr int kRows = 137;
  constexpr int kCols = 90;
  constexpr int kPositions = 3;
  test::Random random;
  const test::Mask mask = test::BlockMask(kRows, kCols, block, 0.15, random);
  std::vector<float> weights = RandomFloats(mask.kept.size(), 2);
  for (size_t i = 0; i < weights.size(); ++i) {
    if (mask.kept[i] == 0) weights[i] = 0;
  }
  Linear linear = MakeLinear(weights, RandomFloats(kRows, 3), kPositions);
  linear.matrix.diagonal = RandomFloats(kRows, 4);
  GraphBuilder builder;
  const int input = builder.AddInput("in", kPositions * kCols);
  builder.AddOutput("out", builder.AddLinear("layer", linear, input));
  return std::move(builder).Finish().value();
}

TEST(PortableModelsTest, EveryBlockShape) {
  for (const test::Block block : test::kBlocks) {
    ExpectSameOutputs(
        absl::StrCat(block.height, "x", block.width),
        [&] { return PrunedLayer(block); }, RandomSteps);
  }
}

constexpr int kWidth = 84;  // Several vectors and a part of one.

// An output for each operation, function and reduction, straight from the
// inputs a and b.
Graph EveryOperation() {
  GraphBuilder builder;
  int names = 0;
  const auto name = [&] { return absl::StrCat(names++); };
  const auto output = [&](int value) { builder.AddOutput(name(), value); };
  const int a = builder.AddInput("a", kWidth);
  const int b = builder.AddInput("b", kWidth);
  for (int f = 0; f < kUnaryFunctions; ++f) {
    output(builder.AddUnary(name(), {static_cast<UnaryFunction>(f), 0, 6}, a));
    output(
        builder.AddUnary(name(), {static_cast<UnaryFunction>(f), -0.3F, 0}, b));
  }
  for (int f = 0; f < kBinaryFunctions; ++f) {
    output(builder.AddBinary(name(), static_cast<BinaryFunction>(f), a, b));
  }
  for (int f = 0; f < kReductions; ++f) {
    output(builder.AddReduce(name(), static_cast<Reduction>(f), a, 4));
  }
  const auto first = [&](int count) {
    return builder.AddSlice(name(), b, 0, count);
  };
  output(builder.AddGruCell(name(), a, b, first(kWidth / 3)));
  const auto lstm = builder.AddLstmCell(name(), a, b, first(kWidth / 4));
  output(lstm.hidden);
  output(lstm.cell);
  const int uniforms = builder.AddConstant(name(), {0, 0.3F, 0.6F, 0.999F});
  output(builder.AddSample(name(), a, uniforms));
  output(builder.AddSelect(name(), a, first(4)));
  output(builder.AddWhere(name(), a, b, a));
  output(builder.AddDft(name(), {60}, first(60)));
  output(builder.AddDft(name(), {40, /*inverse=*/true}, a));
  output(builder.AddContract(name(), {7, 3, 7}, a, b));
  output(builder.AddContract(name(), {21, 4, 21}, a, b));
  output(builder.AddDepthwise(name(),
                              {RandomFloats(42, 3), RandomFloats(14, 4)}, a));
  const Scan scan{
      MakeLinear(RandomFloats(size_t{21} * 7, 5), RandomFloats(21, 6), 4), 2};
  output(builder.AddScan(name(), scan, {a, first(14)})[0]);
  const Linear linear =
      MakeLinear(RandomFloats(size_t{9} * kWidth, 1), RandomFloats(9, 2));
  output(builder.AddLinear(name(), linear, a));
  return std::move(builder).Finish().value();
}

TEST(PortableModelsTest, NoOperationIsLeftOut) {
  std::set<size_t> kinds;
  for (const Node& node : EveryOperation().nodes) {
    kinds.insert(node.operation.index());
  }
  EXPECT_EQ(kinds.size(), std::variant_size_v<Operation>);
}

void ExpectSameAtMagnitudes(int first_exponent, int end) {
  ExpectSameOutputs("values", EveryOperation, [&](size_t step_size) {
    std::vector<float> inputs;
    for (int exponent = first_exponent; exponent < end; exponent += 3) {
      for (const float x : RandomFloats(step_size, exponent + 200)) {
        inputs.push_back(std::ldexp(x, exponent));
      }
    }
    return inputs;
  });
}

// `sizes` joins the usual ones.
void ExpectSameOnEachPair(std::vector<float> sizes) {
  using Limits = std::numeric_limits<float>;
  sizes.insert(sizes.end(), {0.0F, 0.5F, 1.0F, 2.5F, 3.0F, 88.7F, 0x1p24F,
                             0x1p31F, Limits::max(), Limits::infinity()});
  ExpectSameOutputs("values", EveryOperation, [&](size_t step_size) {
    std::vector<float> edges = {Limits::quiet_NaN()};
    for (const float x : sizes) edges.insert(edges.end(), {x, -x});
    const size_t pairs = edges.size() * edges.size();
    std::vector<float> inputs((pairs / kWidth + 1) * step_size);
    for (size_t i = 0; i < pairs; ++i) {
      const size_t at = i / kWidth * step_size + i % kWidth;
      inputs[at] = edges[i % edges.size()];
      inputs[at + kWidth] = edges[i / edges.size()];
    }
    return inputs;
  });
}

TEST(PortableModelsTest, EveryOperationAtEveryMagnitude) {
  ExpectSameAtMagnitudes(-42, 128);
}

TEST(PortableModelsTest, EveryOperationOnEachPairOfEdgeCases) {
  ExpectSameOnEachPair({});
}

TEST(PortableModelsTest, EveryOperationNearZero) {
  if (!test::kHasFloatMode) GTEST_SKIP() << "This CPU keeps denormals";
  ExpectSameAtMagnitudes(-135, -42);
}

TEST(PortableModelsTest, EveryOperationOnEachPairWithDenormals) {
  if (!test::kHasFloatMode) GTEST_SKIP() << "This CPU keeps denormals";
  ExpectSameOnEachPair({1e-40F, std::numeric_limits<float>::min()});
}

struct TrainedModel {
  const char* name;
  const char* file = "model.onnx";
  const char* layers = nullptr;
};

class PortableTrainedModelTest : public testing::TestWithParam<TrainedModel> {};

TEST_P(PortableTrainedModelTest, SomeStepsOfItsInput) {
  SKIP_WITHOUT_SHARED_DATA();
#ifdef HAS_IMPORTERS
  const std::filesystem::path folder = SharedData("models") / GetParam().name;
  const MakeGraph graph = [&] {
    SourceOptions options;
    options.weights = folder / GetParam().file;
    if (GetParam().layers != nullptr) options.layers = GetParam().layers;
    return Import(options).value().graph;
  };
  // From the middle, as a recording may start in silence.
  const MakeInputs inputs = [&](size_t step_size) {
    const std::vector<float> all = ReadNpy(folder / "input.npy").value().values;
    const float* middle = &all[all.size() / step_size / 2 * step_size];
    return std::vector<float>(middle, middle + 8 * step_size);
  };
  ExpectSameOutputs("model", graph, inputs);
#else
  if (!IsReplaying()) GTEST_SKIP() << "Only a build with importers can record";
  ExpectSameOutputs("model", nullptr, nullptr);
#endif
}

INSTANTIATE_TEST_SUITE_P(
    Shared, PortableTrainedModelTest,
    testing::Values(
        TrainedModel{"dtln_1"}, TrainedModel{"dtln_2"}, TrainedModel{"nsnet2"},
        TrainedModel{"silero_vad"},
        TrainedModel{"robot_lstm", "model.safetensors",
                     "lstm:memory,linear:actor.0,elu,linear:actor.2"},
        TrainedModel{"effect_lstm", "model.npz", "lstm:lstm,linear:dense"},
        TrainedModel{
            "pruned_mlp", "model.npz",
            "linear:fc1_relu,relu,linear:fc2_relu,relu,linear:dense_1"}),
    [](const auto& instance) { return instance.param.name; });

}  // namespace
}  // namespace sparse_matmul::internal
