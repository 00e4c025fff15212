#include "tests/fuzz/harness.h"

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <iostream>

#include "absl/strings/str_split.h"
#include "sparse_matmul/internal/require.h"

namespace sparse_matmul::internal {
namespace {

struct ScratchFolder {
  ScratchFolder() { Require(mkdtemp(path.data()) != nullptr, "no folder"); }
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder() { std::filesystem::remove_all(path); }

  std::string path =
      std::filesystem::temp_directory_path() / "sparse_matmul_fuzz_XXXXXX";
};

}  // namespace

std::vector<Bytes> SplitParts(const uint8_t* data, size_t size, size_t count) {
  const absl::string_view text(reinterpret_cast<const char*>(data), size);
  std::vector<Bytes> parts;
  for (const absl::string_view part : absl::StrSplit(text, kPartSeparator)) {
    parts.push_back(BytesOf(part));
  }
  parts.resize(std::max(parts.size(), count));
  return parts;
}

std::string TextOf(absl::Span<const uint8_t> bytes) {
  return {bytes.begin(), bytes.end()};
}

Bytes BytesOf(absl::string_view text) { return {text.begin(), text.end()}; }

std::string ScratchPath(absl::string_view name) {
  static const ScratchFolder kFolder;
  return kFolder.path + "/" + std::string(name);
}

std::string WriteScratch(absl::string_view name,
                         absl::Span<const uint8_t> bytes) {
  std::string path = ScratchPath(name);
  // Truncating a file instead makes some file systems flush it.
  std::filesystem::remove(path);
  std::ofstream file(path, std::ios::binary);
  Require((file << TextOf(bytes)).flush().good(), "cannot write a file");
  return path;
}

void RequireOk(const absl::Status& status) {
  if (status.ok()) return;
  std::cerr << status << '\n';
  std::abort();
}

bool IsQuickToRun(const Graph& graph) {
  int64_t work = 0;
  for (const int size : graph.value_sizes) work += size;
  for (const Node& node : graph.nodes) {
    if (const auto* linear = LayerOf(node)) {
      const BlockCsr& weights = linear->matrix.weights;
      work += int64_t{weights.rows} * weights.cols * linear->positions / 4;
    }
    if (const auto* contract = std::get_if<Contract>(&node.operation))
      work += int64_t{graph.value_sizes[node.outputs[0]]} * contract->depth / 4;
  }
  return work < (1 << 16);
}

std::vector<float> TestSignal(size_t size) {
  std::vector<float> signal(size);
  for (size_t i = 0; i < size; ++i) {
    signal[i] = static_cast<float>((i * 37 + 11) % 101) / 32 - 1.5F;
  }
  return signal;
}

}  // namespace sparse_matmul::internal
