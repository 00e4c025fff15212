#include "tests/fuzz/convert_and_step.h"

#include <iterator>
#include <utility>
#include <vector>

#include "layers/model/file/model_file.h"
#include "sparse_matmul/internal/require.h"
#include "sparse_matmul/model.h"
#include "tests/fuzz/harness.h"
#include "tools/compress/compress.h"

namespace sparse_matmul::internal {
namespace {

CompressOptions ChooseOptions(size_t choice) {
  constexpr AskedType kTypes[] = {
      ElementType::kFloat32, ElementType::kFixed16, ElementType::kBfloat16,
      ElementType::kFloat16, ElementType::kInt8,    ElementType::kInt8x16,
      std::nullopt};
  const auto take = [&choice](size_t count) {
    return std::exchange(choice, choice / count) % count;
  };
  CompressOptions options;
  options.type = kTypes[take(std::size(kTypes))];
  options.sparsity = take(2) == 0 ? 0 : 0.7;
  options.keep_diagonal = take(2) == 0;
  const size_t block = take(std::size(kBlockShapes) + 1);
  if (block < std::size(kBlockShapes)) options.block = kBlockShapes[block];
  if (options.two_four()) options.sparsity = 0;
  return options;
}

}  // namespace

void ConvertAndStep(const Graph& graph, size_t choice) {
  RequireOk(Validate(graph));
  if (!IsQuickToRun(graph)) return;
  // Weights may be too large for the type. Nothing after that may fail.
  const auto compressed = Compress(graph, ChooseOptions(choice));
  if (!compressed.ok()) return;
  const auto file = SerializeModel(compressed->graph);
  RequireOk(file.status());
  const auto model = Model::LoadFromMemory(*file);
  RequireOk(model.status());
  auto stream = model->NewStream();
  RequireOk(stream.status());
  std::vector<float> output(model->output_size());
  Require(stream->Step(TestSignal(model->input_size()),
                       absl::MakeSpan(output)) != StepResult::kWrongSize,
          "a stream refused its model's sizes");
}

}  // namespace sparse_matmul::internal
