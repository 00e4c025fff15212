#include "tools/benchmarks/subjects.h"

#include <cstdlib>
#include <filesystem>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "numerics/platform/status_macros.h"
#include "sparse_matmul/layers/loaders.h"

namespace sparse_matmul::internal {
namespace {

absl::StatusOr<MaskedMatrix> ReadMatrix(const std::string& prefix) {
  using csrblocksparse::ReadArrayFromFile;
  std::vector<float> weights;
  std::vector<float> mask;
  std::vector<float> bias;
  SM_RETURN_IF_ERROR(ReadArrayFromFile(prefix + "weights.raw.gz", &weights));
  SM_RETURN_IF_ERROR(ReadArrayFromFile(prefix + "mask.raw.gz", &mask));
  SM_RETURN_IF_ERROR(ReadArrayFromFile(prefix + "bias.raw.gz", &bias));
  if (bias.empty() || weights.size() % bias.size() != 0 ||
      mask.size() != weights.size()) {
    return absl::DataLossError(
        absl::StrCat(prefix, ": the sizes of the three files disagree"));
  }
  return MaskedMatrix(static_cast<int>(bias.size()),
                      static_cast<int>(weights.size() / bias.size()),
                      mask.data(), weights.data());
}

Subject Trained(const std::string& name, const std::string& prefix) {
  return {name, [prefix] { return ReadMatrix(prefix); }};
}

Subject Generated(int size, int percent_sparse, int block_height = 4,
                  int block_width = 4) {
  return {absl::StrFormat("%dx%d_sparse%d_block%dx%d", size, size,
                          percent_sparse, block_height, block_width),
          [=] {
            return MaskedMatrix(size, size,
                                static_cast<float>(percent_sparse) / 100,
                                block_height, block_width);
          }};
}

}  // namespace

absl::StatusOr<std::vector<Subject>> TrainedSubjects() {
  const char* shared = std::getenv("SPARSE_MATMUL_SHARED_DIR");
  const std::string lyra = absl::StrCat(
      shared != nullptr ? shared : SPARSE_MATMUL_SHARED_DIR, "/data/lyra");
  if (!std::filesystem::is_directory(lyra)) {
    return absl::NotFoundError(
        absl::StrCat(lyra, " is not a folder; set SPARSE_MATMUL_SHARED_DIR"));
  }
  const std::string wavernn = lyra + "/wavernn/768_512_95_4x4_";
  const std::string vocoder = lyra + "/vocoder/lyra_16khz_";
  return std::vector<Subject>{
      Trained("wavernn_gru", wavernn + "wavernn_gru_"),
      Trained("coarseproj", wavernn + "coarseproj_"),
      Trained("gru_layer", vocoder + "gru_layer_"),
      Trained("proj", vocoder + "proj_"),
      Trained("conv_to_gates", vocoder + "conv_to_gates_")};
}

std::vector<Subject> GeneratedSubjects() {
  return {// Sizes.
          Generated(256, 90), Generated(512, 90), Generated(1024, 90),
          Generated(2048, 90),
          // Sparsities.
          Generated(1024, 0), Generated(1024, 50), Generated(1024, 75),
          Generated(1024, 95),
          // Block shapes.
          Generated(1024, 90, 1, 1), Generated(1024, 90, 1, 4),
          Generated(1024, 90, 8, 4), Generated(1024, 90, 16, 1)};
}

}  // namespace sparse_matmul::internal
