#include "tools/import/import.h"

#include <cstdint>
#include <filesystem>
#include <fstream>
#include <string>
#include <system_error>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/match.h"
#include "absl/types/span.h"
#include "layers/errors.h"
#include "layers/files/read_file.h"
#include "layers/limits.h"
#include "layers/model/graph_builder.h"
#include "layers/status_macros.h"
#include "tools/import/checkpoint/import_checkpoint.h"
#include "tools/import/file_format.h"
#include "tools/import/lyra_layer.h"
#include "tools/import/npy.h"
#include "tools/import/npy_layer.h"
#include "tools/import/npz.h"
#include "tools/import/safetensors.h"

namespace sparse_matmul::internal {
namespace {

absl::Status CheckOptionsApply(const ImportOptions& options,
                               FileFormat format) {
  const auto only_for = [&](const char* flag, const char* formats) {
    return Invalid(options.weights, ": ", flag, " is only for ", formats);
  };
  if (options.bias.has_value() && format != FileFormat::kNpy) {
    return only_for("--bias", ".npy files");
  }
  if (options.layers.has_value() && format != FileFormat::kNpz &&
      format != FileFormat::kSafetensors) {
    return only_for("--layers", ".safetensors and .npz files");
  }
  if (format != FileFormat::kOnnx) {
    if (!options.onnx.states.empty()) return only_for("--state", ".onnx files");
    if (!options.onnx.shapes.empty()) return only_for("--shape", ".onnx files");
    if (!options.onnx.constants.empty())
      return only_for("--set", ".onnx files");
  }
  return absl::OkStatus();
}

absl::StatusOr<ImportedModel> OneLayerModel(Linear linear,
                                            std::vector<std::string> files) {
  GraphBuilder builder;
  const int input = builder.AddInput("input", linear.matrix.weights.cols);
  builder.AddOutput("output",
                    builder.AddLinear("linear", std::move(linear), input));
  SM_ASSIGN_OR_RETURN(Graph graph,
                      InContext(files[0], std::move(builder).Finish()));
  return ImportedModel{std::move(graph), std::move(files), {}};
}

absl::StatusOr<ImportedModel> ImportLyra(const ImportOptions& options) {
  SM_ASSIGN_OR_RETURN(const RawLayerFiles files,
                      FindLyraFiles(options.weights));
  if (options.bias.has_value()) {
    return Invalid(*options.bias, ": a Lyra layer has its own bias, in ",
                   files.bias);
  }
  // Otherwise it is one matrix, just as a .npy file is.
  SM_RETURN_IF_ERROR(CheckOptionsApply(options, FileFormat::kNpy));
  SM_ASSIGN_OR_RETURN(Linear linear, ReadLyraLayer(files));
  return OneLayerModel(std::move(linear),
                       {files.weights, files.mask, files.bias});
}

absl::StatusOr<ImportedModel> ImportNpy(const ImportOptions& options,
                                        absl::Span<const uint8_t> file) {
  SM_ASSIGN_OR_RETURN(Linear linear,
                      ReadNpyLayer(options.weights, file, options.bias));
  std::vector<std::string> files = {options.weights};
  if (options.bias.has_value()) files.push_back(*options.bias);
  return OneLayerModel(std::move(linear), std::move(files));
}

absl::StatusOr<ImportedModel> ImportTensors(const ImportOptions& options,
                                            FileFormat format,
                                            absl::Span<const uint8_t> file) {
  SM_ASSIGN_OR_RETURN(const NamedArrays arrays, format == FileFormat::kNpz
                                                    ? ParseNpz(file)
                                                    : ParseSafetensors(file));
  SM_ASSIGN_OR_RETURN(ImportedCheckpoint model,
                      ImportCheckpoint(arrays, options.layers));
  return ImportedModel{
      std::move(model.graph), {options.weights}, std::move(model.notes)};
}

absl::StatusOr<ImportedModel> ImportGraph(const ImportOptions& options,
                                          absl::Span<const uint8_t> file) {
  SM_ASSIGN_OR_RETURN(OnnxModel model,
                      ImportOnnx(options.weights, file, options.onnx));
  return ImportedModel{std::move(model.graph), std::move(model.files),
                       std::move(model.notes)};
}

// Some formats have limits below that of a file, and these are checked from the
// start of a large one, before it fills the memory.
absl::Status CheckLargeFile(const std::string& path) {
  constexpr uintmax_t kLargeBytes = 1 << 24;
  std::error_code size_is_unknown;  // As it is for a pipe.
  const uintmax_t size = std::filesystem::file_size(path, size_is_unknown);
  if (size_is_unknown || size < kLargeBytes) return absl::OkStatus();
  std::vector<uint8_t> start(4096);
  std::ifstream(path, std::ios::binary)
      .read(reinterpret_cast<char*>(start.data()),
            static_cast<std::streamsize>(start.size()));
  if (const auto shape = ParseNpyShape(start); shape.ok()) {
    return CheckMatrixShape(*shape);
  }
  const auto format = DetectFormat(path, start);
  if (format.ok() && *format == FileFormat::kOnnx && size > kMaxModelBytes) {
    return Invalid("too large: the limit is ", kMaxModelBytes, " bytes");
  }
  return absl::OkStatus();
}

absl::StatusOr<ImportedModel> ImportFile(const ImportOptions& options) {
  const std::string& path = options.weights;
  SM_RETURN_IF_ERROR(InContext(path, CheckLargeFile(path)));
  SM_ASSIGN_OR_RETURN(const std::vector<uint8_t> file,
                      ReadFile(path, kMaxArrayBytes));
  SM_ASSIGN_OR_RETURN(const FileFormat format,
                      InContext(path, DetectFormat(path, file)));
  SM_RETURN_IF_ERROR(CheckOptionsApply(options, format));
  if (format == FileFormat::kNpy) return ImportNpy(options, file);
  if (format == FileFormat::kOnnx) return ImportGraph(options, file);
  return InContext(path, ImportTensors(options, format, file));
}

// Whether `path` is a file, or is meant to be one.
bool NamesAFile(const std::string& path) {
  for (const char* extension : {".npy", ".npz", ".onnx", ".safetensors"}) {
    if (absl::EndsWith(path, extension)) return true;
  }
  std::error_code counts_as_missing;
  const auto status = std::filesystem::status(path, counts_as_missing);
  return exists(status) && !is_directory(status);
}

}  // namespace

absl::StatusOr<ImportedModel> Import(const ImportOptions& options) {
  const std::string& path = options.weights;
  if (absl::EndsWith(path, ".raw") || absl::EndsWith(path, ".raw.gz")) {
    return Invalid(path,
                   ": give the prefix that a Lyra layer's files share, which "
                   "is what comes before \"weights.raw\"");
  }
  return NamesAFile(path) ? ImportFile(options) : ImportLyra(options);
}

}  // namespace sparse_matmul::internal
