#include "tools/import/lyra_layer.h"

#include <cstddef>
#include <filesystem>
#include <string>
#include <system_error>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "layers/files/little_endian.h"
#include "layers/model/graph_builder.h"
#include "layers/status_macros.h"

namespace sparse_matmul::internal {
namespace {

absl::StatusOr<std::string> Find(const std::string& prefix, const char* part) {
  const std::string plain = absl::StrCat(prefix, part, ".raw");
  for (const std::string& path : {plain, plain + ".gz"}) {
    std::error_code counts_as_missing;
    if (std::filesystem::exists(path, counts_as_missing)) return path;
  }
  return absl::NotFoundError(
      absl::StrCat(prefix, ": not a file or a Lyra prefix: found neither ",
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
  std::vector<float> weights(raw.mask.size());
  for (size_t i = 0; i < weights.size(); ++i) {
    if (raw.mask[i] != 0)
      weights[i] = LoadLittleEndian<float>(raw.weights.data(), i);
  }
  return MakeLinear(weights, std::move(raw.bias));
}

}  // namespace sparse_matmul::internal
