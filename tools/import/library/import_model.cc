#include <exception>
#include <new>
#include <utility>

#include "absl/strings/match.h"
#include "layers/files/read_file.h"
#include "layers/limits.h"
#include "layers/model/file/graph_codec.h"
#include "layers/model/make_model.h"
#include "numerics/platform/errors.h"
#include "numerics/platform/status_macros.h"
#include "sparse_matmul/import.h"
#include "tools/import/amps/import_amp.h"
#include "tools/import/library/read_graph.h"
#include "tools/import/tflite/import_tflite.h"

namespace sparse_matmul {
namespace {

using internal::InContext;
using internal::Invalid;
using Bytes = absl::Span<const uint8_t>;

absl::StatusOr<internal::importer::ConvertedModel> ReadGraph(
    const std::string& path, Bytes bytes, const ImportOptions& options) {
  if (internal::LooksLikeTflite(bytes))
    return internal::ReadTflite(path, bytes);
  if (internal::LooksLikeAmp(bytes))
    return InContext(path, internal::ImportAmp(bytes, options.quality));
  // Exporters write the field ir_version first, and this is its tag.
  if ((!bytes.empty() && bytes[0] == 0x08) || absl::EndsWith(path, ".onnx"))
    return internal::ReadOnnx(path, bytes);
  return InContext(
      path, Invalid(bytes.empty()
                        ? "it is empty"
                        : "not a .nam, .json, .onnx, .tflite or .smm model"));
}

absl::StatusOr<ImportedModel> Import(const std::string& path, Bytes bytes,
                                     const ImportOptions& options) {
  SM_RETURN_IF_ERROR(internal::CheckQuality(options.quality));
  if (internal::HasModelIdentifier(bytes)) {
    SM_ASSIGN_OR_RETURN(Model model,
                        InContext(path, Model::LoadFromMemory(bytes)));
    return ImportedModel{std::move(model), {}};
  }
  SM_ASSIGN_OR_RETURN(auto read, ReadGraph(path, bytes, options));
  SM_ASSIGN_OR_RETURN(
      internal::Graph graph,
      InContext(path, internal::Rounded(std::move(read.graph), options.type)));
  return ImportedModel{internal::ModelMaker::Of(std::move(graph)),
                       std::move(read.notes)};
}

template <typename Function>
absl::StatusOr<ImportedModel> Caught(const std::string& path, Function import) {
  try {
    return import();
  } catch (const std::bad_alloc&) {
    return InContext(path, absl::ResourceExhaustedError("out of memory"));
  } catch (const std::exception& error) {
    return InContext(path, absl::InternalError(error.what()));
  }
}

}  // namespace

absl::StatusOr<ImportedModel> ImportModel(const std::string& path,
                                          const ImportOptions& options) {
  return Caught(path, [&]() -> absl::StatusOr<ImportedModel> {
    SM_ASSIGN_OR_RETURN(const std::vector<uint8_t> bytes,
                        internal::ReadFile(path, internal::kMaxAppImportBytes));
    return Import(path, bytes, options);
  });
}

absl::StatusOr<ImportedModel> ImportModel(Bytes bytes,
                                          const ImportOptions& options) {
  return Caught("", [&]() -> absl::StatusOr<ImportedModel> {
    if (bytes.size() > internal::kMaxAppImportBytes) {
      return Invalid("too large: the limit is ", internal::kMaxAppImportBytes,
                     " bytes");
    }
    return Import("", bytes, options);
  });
}

}  // namespace sparse_matmul
