// Fuzzes the model loader and the planner. An input is a model file, which gets
// the right length and checksum. A model that loads must give the same bits
// step by step and in a run, and if its weights are integers, in a batch and on
// any number of workers too.

#include <zlib.h>

#include <algorithm>
#include <cstring>
#include <random>
#include <string>
#include <utility>
#include <vector>

#include "layers/files/little_endian.h"
#include "layers/model/file/model_file.h"
#include "layers/model/graph/encode.h"
#include "sparse_matmul/internal/require.h"
#include "sparse_matmul/model.h"
#include "tests/fuzz/harness.h"
#include "tests/layers/model/test_models.h"

namespace sparse_matmul::internal {
namespace {

constexpr size_t kSteps = 10;  // More than a product takes at once.

Bytes Sealed(const uint8_t* data, size_t size) {
  constexpr size_t kWord = sizeof(uint32_t);
  Bytes file(data, data + size);
  if (size < 2 * kWord) return file;
  StoreLittleEndian<uint32_t>(size - 2 * kWord, file.data());
  StoreLittleEndian<uint32_t>(crc32_z(0, file.data(), size - kWord),
                              &file[size - kWord]);
  return file;
}

void RequireSameBits(const float* expected, const float* actual, size_t count,
                     const char* message) {
  Require(std::memcmp(expected, actual, count * sizeof(float)) == 0, message);
}

// Returns the outputs of the steps before the first that is not finite, after
// which they are unspecified.
std::vector<float> StepByStep(const Model& model, const StreamOptions& options,
                              const float* inputs) {
  const size_t in = model.input_size();
  const size_t out = model.output_size();
  Stream stream = model.NewStream(options).value();
  std::vector<float> outputs(kSteps * out);
  size_t step = 0;
  while (step < kSteps &&
         stream.Step({inputs + step * in, in}, {&outputs[step * out], out}) ==
             StepResult::kOk) {
    ++step;
  }
  outputs.resize(step * out);
  return outputs;
}

void CompareWithSingleSteps(const Model& model, int threads,
                            bool integer_weights) {
  const size_t in = model.input_size();
  const size_t out = model.output_size();
  const std::vector<float> inputs = TestSignal(kSteps * in);
  const StreamOptions options = {threads, /*exact_threads=*/threads > 1};
  const std::vector<float> expected = StepByStep(model, options, inputs.data());
  if (threads > 1 && integer_weights) {
    Require(StepByStep(model, {}, inputs.data()) == expected,
            "several workers differ from one");
  }

  std::vector<float> actual(kSteps * out);
  const StepResult result = model.NewStream(options).value().Run(
      {inputs.data(), kSteps * in}, absl::MakeSpan(actual));
  Require((result == StepResult::kOk) == (expected.size() == actual.size()),
          "a run and single steps disagree on what is finite");
  if (expected.empty()) return;
  RequireSameBits(expected.data(), actual.data(), expected.size(),
                  "a run differs from single steps");

  // With float weights a batch rounds differently from a stream, but its own
  // streams must still agree.
  StreamBatch batch = model.NewBatch(2, options).value();
  for (size_t step = 0; step * out < expected.size(); ++step) {
    std::vector<float> twice(2 * in);
    std::copy_n(&inputs[step * in], in, twice.begin());
    std::copy_n(&inputs[step * in], in, &twice[in]);
    if (batch.Step(twice, {actual.data(), 2 * out}) != StepResult::kOk) {
      return Require(!integer_weights, "only a batch is not finite");
    }
    RequireSameBits(actual.data(), &actual[out], out,
                    "a batch's streams differ");
    if (!integer_weights) continue;
    RequireSameBits(&expected[step * out], actual.data(), out,
                    "a batch differs from single steps");
  }
}

bool HasOnlyIntegerWeights(const Graph& graph) {
  return std::all_of(
      graph.nodes.begin(), graph.nodes.end(), [](const Node& node) {
        const auto* linear = LayerOf(node);
        return linear == nullptr || linear->matrix.input_limit > 0;
      });
}

void Fuzz(const uint8_t* data, size_t size) {
  ParseModel({data, size}).IgnoreError();
  const Bytes file = Sealed(data, size);
  const auto graph = ParseModel(file);
  if (!graph.ok() || !IsQuickToRun(*graph)) return;
  const auto model = Model::LoadFromMemory(file);
  RequireOk(model.status());
  CompareWithSingleSteps(*model, 1 + static_cast<int>(file.back() % 3),
                         HasOnlyIntegerWeights(*graph));
}

// Points one reader at another value of the same size, or shows a value as an
// output. Changes to bytes seldom give new wiring that is valid.
void Rewire(Graph& graph, std::minstd_rand& random) {
  const auto any = [&](size_t count) {
    return static_cast<int>(random() % count);
  };
  const std::vector<int>& sizes = graph.value_sizes;
  if (any(5) == 0) {
    graph.outputs.push_back({std::to_string(random()), any(sizes.size())});
    return;
  }
  std::vector<int*> readers;
  for (Node& node : graph.nodes) {
    for (int& input : node.inputs) readers.push_back(&input);
  }
  for (State& state : graph.states) readers.push_back(&state.next);
  for (Port& output : graph.outputs) readers.push_back(&output.value);
  int& reader = *readers[any(readers.size())];
  std::vector<int> alike;
  for (int value = 0; value < static_cast<int>(sizes.size()); ++value) {
    if (sizes[value] == sizes[reader]) alike.push_back(value);
  }
  const int old = std::exchange(reader, alike[any(alike.size())]);
  if (!Validate(graph).ok()) reader = old;
}

void RoundToIntegers(Graph& graph, std::minstd_rand& random) {
  for (Node& node : graph.nodes) {
    auto* linear = LayerOf(node);
    if (linear == nullptr ||
        linear->matrix.weights.type != ElementType::kFloat32)
      continue;
    constexpr ElementType kTypes[] = {ElementType::kFixed16, ElementType::kInt8,
                                      ElementType::kInt8x16};
    auto matrix = Encode(linear->matrix.weights, kTypes[random() % 3]);
    if (!matrix.ok()) continue;
    matrix->diagonal = linear->matrix.diagonal;
    if (const int cols = matrix->weights.cols;
        cols > kThinCols && random() % 4 == 0) {
      matrix->column_scales = RandomFloats(cols, random());
      if (random() % 2 == 0)
        matrix->column_offsets = RandomFloats(cols, random());
    }
    if (matrix->weights.type == ElementType::kFixed16 &&
        matrix->weights.cols > kThinCols && random() % 4 == 0)
      matrix->input_type = InputType::kHalves;
    linear->matrix = *std::move(matrix);
  }
}

size_t Mutate(uint8_t* data, size_t size, size_t max_size, unsigned int seed) {
  std::minstd_rand random(seed);
  if (seed % 4 != 0) return LLVMFuzzerMutate(data, size, max_size);
  absl::StatusOr<Graph> graph =
      seed % 64 == 0 ? RandomGraph(seed) : ParseModel(Sealed(data, size));
  if (!graph.ok()) return LLVMFuzzerMutate(data, size, max_size);
  for (size_t i = random() % 4; i < 4; ++i) Rewire(*graph, random);
  if (random() % 2 == 0) RoundToIntegers(*graph, random);
  const auto file = SerializeModel(*graph);
  if (!file.ok() || file->size() > max_size) return size;
  std::copy(file->begin(), file->end(), data);
  return file->size();
}

}  // namespace
}  // namespace sparse_matmul::internal

int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  sparse_matmul::internal::Fuzz(data, size);
  return 0;
}

size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t max_size,
                               unsigned int seed) {
  return sparse_matmul::internal::Mutate(data, size, max_size, seed);
}
