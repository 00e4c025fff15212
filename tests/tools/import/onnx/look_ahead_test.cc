// Looking ahead must never count more than an evaluation does, or it would
// refuse a model that is within the limits.

#include "tools/import/onnx/look_ahead.h"

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "gtest/gtest.h"
#include "layers/files/read_file.h"
#include "layers/limits.h"
#include "tools/import/onnx/call.h"
#include "tools/import/onnx/emitter.h"
#include "tools/import/onnx/evaluator.h"
#include "tools/import/onnx/inputs.h"
#include "tools/import/onnx/onnx_file.h"
#include "tools/import/onnx/shape_rules.h"
#include "tools/import/onnx/work.h"

namespace sparse_matmul::internal::onnx_import {
namespace {

struct Example {
  std::string path;
  OnnxFile file;
  Inputs inputs;
};

// Between them, they use every operator.
std::vector<Example> Examples() {
  std::vector<Example> examples;
  for (const auto& entry : std::filesystem::directory_iterator(ONNX_TESTDATA)) {
    std::filesystem::path results = entry.path();
    // Only those that convert have results.
    if (results.extension() != ".onnx" ||
        !std::filesystem::exists(results.replace_extension(".npz"))) {
      continue;
    }
    const std::string path = entry.path();
    const OnnxFile file =
        ParseOnnxFile(path, ReadFile(path, kMaxModelBytes).value()).value();
    if (const auto inputs = SettleInputs(file.graph, {}); inputs.ok()) {
      examples.push_back({path, file, *inputs});
    }
  }
  return examples;
}

struct Evaluation {
  std::vector<Tensor> outputs;
  Work work;
};

// `time` is an axis of the first input, or null.
std::optional<Evaluation> Evaluated(const OnnxFile& file, const Inputs& inputs,
                                    const OpenAxis* time) {
  Emitter emitter;
  std::map<std::string, Tensor> tensors = inputs.constants;
  for (const StepInput& input : inputs.variables) {
    Tensor& x = tensors[input.name] = {
        input.shape, emitter.AddInput(input.name, Count(input.shape))};
    if (time == nullptr) continue;
    for (const OpenAxis& open : input.open_axes) {
      if (open.name == time->name) x.time = TimeAxis{open.axis};
    }
  }
  Findings findings;
  Work work;
  const auto outputs = Evaluate(file, tensors, emitter, findings, work);
  if (!outputs.ok()) return std::nullopt;
  return Evaluation{*outputs, work};
}

TEST(LookAheadTest, CountsNoMoreThanAnyEvaluation) {
  int compared = 0;
  for (const auto& [path, file, inputs] : Examples()) {
    SCOPED_TRACE(path);
    const Work foreseen = LookAhead(file, inputs);
    std::vector<const OpenAxis*> choices = {nullptr};
    for (const OpenAxis& axis : inputs.variables.at(0).open_axes) {
      choices.push_back(&axis);
    }
    for (const OpenAxis* time : choices) {
      const std::optional<Evaluation> done = Evaluated(file, inputs, time);
      if (!done) continue;
      EXPECT_LE(foreseen.elements, done->work.elements);
      EXPECT_LE(foreseen.reads, done->work.reads);
      EXPECT_LE(foreseen.visits, done->work.visits);
      ++compared;
    }
  }
  EXPECT_GT(compared, 50);
}

// `tensors` has every input and output of the node. Returns whether it has a
// rule.
bool CheckRule(const FileNode& node, int64_t opset,
               const std::map<std::string, Tensor>& tensors) {
  SCOPED_TRACE(DescribeNode(node));
  KnownInputs inputs;
  for (const std::string& name : node.inputs) {
    inputs.push_back(name.empty() ? nullptr : &tensors.at(name));
  }
  Emitter emitter;
  Findings findings;
  const auto no_graph = [](const FileGraph&, const std::vector<Tensor>&) {
    return absl::StatusOr<std::vector<Tensor>>();
  };
  const std::optional<OutputShapes> foreseen = ForeseeShapes(
      {node, opset, inputs, emitter, findings, no_graph, {}}, false);
  if (!foreseen) return false;
  for (size_t i = 0; i < foreseen->shapes.size(); ++i) {
    const Tensor& y = tensors.at(node.outputs[i]);
    EXPECT_EQ(foreseen->shapes[i], y.shape);
    for (const Tensor* x : inputs) {
      EXPECT_FALSE(foreseen->are_new && x != nullptr && x->data == y.data);
    }
  }
  return true;
}

TEST(LookAheadTest, ItsRulesGiveTheShapesThatTheOperatorsDo) {
  int checked = 0;
  for (auto& [path, file, inputs] : Examples()) {
    SCOPED_TRACE(path);
    std::vector<std::string>& names = file.graph.outputs;
    for (const FileNode& node : file.graph.nodes) {
      for (const auto* ports : {&node.inputs, &node.outputs}) {
        for (const std::string& name : *ports) {
          if (!name.empty()) names.push_back(name);
        }
      }
    }
    const std::optional<Evaluation> done = Evaluated(file, inputs, nullptr);
    if (!done) continue;
    std::map<std::string, Tensor> tensors;
    for (size_t i = 0; i < names.size(); ++i)
      tensors[names[i]] = done->outputs[i];
    for (const FileNode& node : file.graph.nodes) {
      checked += CheckRule(node, file.opset, tensors) ? 1 : 0;
    }
  }
  EXPECT_GT(checked, 500);
}

}  // namespace
}  // namespace sparse_matmul::internal::onnx_import
