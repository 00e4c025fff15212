#include "tests/support/shared_data.h"

#include <algorithm>

#include "absl/strings/string_view.h"
#include "absl/strings/strip.h"

namespace sparse_matmul::internal {

std::filesystem::path SharedData(const std::string& relative) {
  return std::filesystem::path(SPARSE_MATMUL_SHARED_DIR) / "data" / relative;
}

std::vector<std::string> SharedLyraPrefixes() {
  std::vector<std::string> prefixes;
  for (const auto& entry :
       std::filesystem::recursive_directory_iterator(SharedData("lyra"))) {
    const std::string name = entry.path().string();
    absl::string_view path = name;
    if (absl::ConsumeSuffix(&path, "bias.raw.gz")) prefixes.emplace_back(path);
  }
  std::sort(prefixes.begin(), prefixes.end());
  return prefixes;
}

}  // namespace sparse_matmul::internal
