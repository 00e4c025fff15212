#include "weights.h"

#include <filesystem>
#include <utility>

namespace vocoder {

absl::StatusOr<Weights> ReadWeights(const std::string& folder) {
  Weights weights;
  auto& [stack_0, stack_1, stack_2] = weights.conditioning_stack;
  auto& [transpose_0, transpose_1, transpose_2] = weights.transpose;
  const std::pair<const char*, Weights::Layer&> layers[] = {
      {"conv1d", weights.conv1d},
      {"conditioning_stack_0", stack_0},
      {"conditioning_stack_1", stack_1},
      {"conditioning_stack_2", stack_2},
      {"transpose_0", transpose_0},
      {"transpose_1", transpose_1},
      {"transpose_2", transpose_2},
      {"conv_cond", weights.conv_cond},
      {"conv_to_gates", weights.conv_to_gates},
      {"ar_to_gates", weights.ar_to_gates},
      {"gru_layer", weights.gru_layer},
      {"proj", weights.proj},
      {"mix", weights.mix},
      {"means", weights.means},
      {"scales", weights.scales}};
  const std::string prefix = std::filesystem::path(folder) / "lyra_16khz_";
  for (const auto& [name, layer] : layers) {
    absl::StatusOr<Weights::Layer> read =
        sparse_matmul::ReadLyraWeights(prefix + name + "_");
    if (!read.ok()) return read.status();
    layer = *std::move(read);
  }
  return weights;
}

}  // namespace vocoder
