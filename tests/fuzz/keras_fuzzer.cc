// Fuzzes the reader of Keras configs. An input is JSON: a "config", the
// "shapes" of its arrays by path, and the "texts" of its groups.

#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "nlohmann/json.hpp"
#include "tests/fuzz/convert_and_step.h"
#include "tests/fuzz/harness.h"
#include "tests/fuzz/mutate_json.h"
#include "tools/import/keras/read_keras.h"
#include "tools/import/keras/weights.h"
#include "tools/import/parse_json.h"

namespace sparse_matmul::internal {
namespace {

absl::StatusOr<KerasFile> AsFile(absl::Span<const uint8_t> text) try {
  constexpr int64_t kMostValues = 4096;
  const auto json = ParseJson(text, kMostValues * 4);
  if (!json.ok()) return json.status();
  KerasFile file;
  file.config = json->at("config").dump();
  json->at("texts").get_to(file.weights.texts);
  for (const auto& [path, sizes] :
       json->at("shapes").get<std::map<std::string, std::vector<double>>>()) {
    std::vector<int64_t> shape;
    int64_t count = 1;
    for (const double size : sizes) {
      if (size < 0 || size > kMostValues ||
          static_cast<double>(count) * size > kMostValues)
        return Invalid("too large");
      count *= shape.emplace_back(static_cast<int64_t>(size));
    }
    file.weights.arrays[path] = {
        "float", StoredType::kFloat32, {shape, TestSignal(count)}};
    // A variance must be positive.
    for (float& value : file.weights.arrays[path].array.values) value *= value;
  }
  return file;
} catch (const nlohmann::json::exception& error) {
  return Invalid(error.what());
}

}  // namespace
}  // namespace sparse_matmul::internal

size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t max_size,
                               unsigned int seed) {
  return sparse_matmul::internal::MutateJson(data, size, max_size, seed);
}

int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  namespace internal = sparse_matmul::internal;
  const auto file = internal::AsFile({data, size});
  if (!file.ok()) return 0;
  const internal::Checkpoint alone = AsCheckpoint(file->weights);
  (void)ImportCheckpoint(alone.arrays, "lstm:rnn,linear:dense", alone.recorded);
  const auto model = ImportKeras(*file, {});
  if (model.ok()) internal::ConvertAndStep(model->graph, size);
  return 0;
}
