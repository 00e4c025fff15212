#include "layers/model/file/model_file.h"

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "layers/files/little_endian.h"
#include "layers/files/read_file.h"
#include "layers/limits.h"
#include "layers/model/file/checksum.h"
#include "layers/model/file/graph_codec.h"
#include "numerics/platform/errors.h"
#include "numerics/platform/status_macros.h"

namespace sparse_matmul::internal {
namespace {

// The size of the length that starts a file, and of the checksum that ends it.
constexpr size_t kWord = sizeof(uint32_t);

// The part of an intact file that precedes its checksum.
absl::StatusOr<absl::Span<const uint8_t>> Unwrap(
    absl::Span<const uint8_t> file) {
  if (file.empty()) return Invalid("not a model file: it is empty");
  if (!HasModelIdentifier(file)) {
    return Invalid(file.size() < 3 * kWord ? "truncated, or " : "",
                   "not a model file. `sparse-matmul convert` makes one");
  }
  const uint64_t size =
      uint64_t{LoadLittleEndian<uint32_t>(file.data())} + 2 * kWord;
  if (size > kMaxModelBytes) {
    return absl::DataLossError(absl::StrCat("corrupt: it declares ", size,
                                            " bytes, and the limit is ",
                                            kMaxModelBytes));
  }
  if (file.size() != size) {
    return absl::DataLossError(
        absl::StrCat(file.size() < size ? "truncated" : "corrupt", ": it has ",
                     file.size(), " bytes but declares ", size));
  }
  const absl::Span<const uint8_t> buffer = file.first(size - kWord);
  if (Checksum(buffer) != LoadLittleEndian<uint32_t>(buffer.end())) {
    return absl::DataLossError("corrupt: the checksum does not match");
  }
  return buffer;
}

}  // namespace

absl::StatusOr<std::vector<uint8_t>> SerializeModel(const Graph& graph) {
  SM_RETURN_IF_ERROR(Validate(graph));
  SM_ASSIGN_OR_RETURN(std::vector<uint8_t> file, EncodeGraph(graph));
  const uint32_t checksum = Checksum(file);
  file.resize(file.size() + kWord);
  StoreLittleEndian(checksum, &file[file.size() - kWord]);
  return file;
}

absl::StatusOr<Graph> ParseModel(absl::Span<const uint8_t> bytes) {
  SM_ASSIGN_OR_RETURN(const absl::Span<const uint8_t> buffer, Unwrap(bytes));
  SM_ASSIGN_OR_RETURN(Graph graph, DecodeGraph(buffer));
  SM_RETURN_IF_ERROR(InContext("invalid model", Validate(graph)));
  return graph;
}

absl::StatusOr<Graph> ReadModelFile(const std::string& path) {
  SM_ASSIGN_OR_RETURN(const std::vector<uint8_t> bytes,
                      ReadFile(path, kMaxModelBytes));
  return InContext(path, ParseModel(bytes));
}

}  // namespace sparse_matmul::internal
