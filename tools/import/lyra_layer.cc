#include "tools/import/lyra_layer.h"

#include <filesystem>
#include <string>
#include <system_error>
#include <utility>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "layers/status_macros.h"
#include "sparse_matmul/internal/block_csr.h"

namespace sparse_matmul::internal {
namespace {

absl::StatusOr<std::string> Find(const std::string& prefix, const char* part) {
  const std::string plain = absl::StrCat(prefix, part, ".raw");
  for (const std::string& path : {plain, plain + ".gz"}) {
    std::error_code counts_as_missing;
    if (std::filesystem::exists(path, counts_as_missing)) return path;
  }
  return absl::NotFoundError(
      absl::StrCat(prefix, ": not a .npy file or a Lyra prefix: found neither ",
                   plain, " nor ", plain, ".gz"));
}

}  // namespace

absl::StatusOr<RawLayerFiles> FindLyraFiles(const std::string& prefix) {
  RawLayerFiles files;
  SM_ASSIGN_OR_RETURN(files.weights, Find(prefix, "weights"));
  SM_ASSIGN_OR_RETURN(files.mask, Find(prefix, "mask"));
  SM_ASSIGN_OR_RETURN(files.bias, Find(prefix, "bias"));
  return files;
}

absl::StatusOr<Linear> ReadLyraLayer(const RawLayerFiles& files) {
  SM_ASSIGN_OR_RETURN(RawLayer raw,
                      ReadRawLayerFiles(files, ElementType::kFloat32));
  Linear linear;
  linear.matrix.weights =
      ToBlockCsr({raw.type, raw.rows, raw.cols, raw.weights.data(), raw.mask},
                 kBlockShapes[0]);
  linear.bias = std::move(raw.bias);
  return linear;
}

}  // namespace sparse_matmul::internal
