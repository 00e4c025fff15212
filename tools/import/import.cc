#include "tools/import/import.h"

#include <cstdint>
#include <filesystem>
#include <fstream>
#include <string>
#include <system_error>
#include <utility>
#include <variant>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/types/span.h"
#include "layers/files/read_file.h"
#include "layers/limits.h"
#include "layers/model/graph/graph_builder.h"
#include "numerics/platform/errors.h"
#include "numerics/platform/status_macros.h"
#include "tools/import/amps/import_amp.h"
#include "tools/import/arrays/npy.h"
#include "tools/import/arrays/npz.h"
#include "tools/import/arrays/safetensors.h"
#include "tools/import/checkpoint/import_checkpoint.h"
#include "tools/import/file_format.h"
#include "tools/import/lyra_layer.h"
#include "tools/import/matrices/lone_layer.h"
#include "tools/import/matrices/matrix_market.h"
#include "tools/import/matrices/scipy.h"
#include "tools/import/onnx/import_onnx.h"
#include "tools/import/tflite/import_tflite.h"

namespace sparse_matmul::internal {
namespace {

absl::Status CheckOptionsApply(const SourceOptions& options,
                               FileFormat format) {
  const auto only_for = [&](const char* flag, const char* formats) {
    return Invalid(options.weights, ": ", flag, " is only for ", formats);
  };
  const bool in_memory = options.weights_in_memory.has_value();
  if (options.bias.has_value() && format != FileFormat::kNpy)
    return only_for("--bias", "a single matrix");
  if (options.layers.has_value() && format != FileFormat::kNpz) {
    return only_for("--layers",
                    in_memory ? "a state dict" : ".safetensors and .npz files");
  }
  if (options.quality.has_value() && format != FileFormat::kAmp)
    return only_for("--quality", ".nam files");
  if (format != FileFormat::kOnnx && format != FileFormat::kTflite) {
    constexpr const char* kGraphs = ".onnx and .tflite files";
    if (!options.onnx.states.empty()) return only_for("--state", kGraphs);
    if (!options.onnx.shapes.empty()) return only_for("--shape", kGraphs);
    if (!options.onnx.constants.empty()) return only_for("--set", kGraphs);
    if (!options.onnx.time_axes.empty())
      return only_for("--time-axis", kGraphs);
    if (!options.onnx.kept_outputs.empty())
      return only_for("--keep-output", kGraphs);
  }
  return absl::OkStatus();
}

// Those of `weights` and `bias` that are paths.
std::vector<std::string> FilesOf(const SourceOptions& options) {
  std::vector<std::string> files;
  if (!options.weights_in_memory.has_value()) files.push_back(options.weights);
  if (options.bias.has_value() && !options.bias_in_memory.has_value())
    files.push_back(*options.bias);
  return files;
}

absl::StatusOr<ImportedGraph> OneLayerModel(const std::string& name,
                                            Linear linear,
                                            std::vector<std::string> files) {
  GraphBuilder builder;
  const int input = builder.AddInput("input", linear.matrix.weights.cols);
  builder.AddOutput("output",
                    builder.AddLinear("linear", std::move(linear), input));
  SM_ASSIGN_OR_RETURN(Graph graph,
                      InContext(name, std::move(builder).Finish()));
  return ImportedGraph{std::move(graph), std::move(files), {}};
}

absl::StatusOr<ImportedGraph> ImportLyra(const SourceOptions& options) {
  SM_ASSIGN_OR_RETURN(const RawLayerFiles files,
                      FindLyraFiles(options.weights));
  if (options.bias.has_value()) {
    return Invalid(*options.bias, ": a Lyra layer has its own bias, in ",
                   files.bias);
  }
  // Otherwise it is one matrix, just as a .npy file is.
  SM_RETURN_IF_ERROR(CheckOptionsApply(options, FileFormat::kNpy));
  SM_ASSIGN_OR_RETURN(Linear linear, ReadLyraLayer(files));
  return OneLayerModel(files.weights, std::move(linear),
                       {files.weights, files.mask, files.bias});
}

absl::StatusOr<ImportedGraph> ImportMatrix(const SourceOptions& options,
                                           absl::StatusOr<BlockCsr> read) {
  SM_RETURN_IF_ERROR(CheckOptionsApply(options, FileFormat::kNpy));
  SM_ASSIGN_OR_RETURN(BlockCsr weights,
                      InContext(options.weights, std::move(read)));
  Array bias{{weights.rows}, std::vector<float>(weights.rows)};
  if (options.bias.has_value()) {
    SM_ASSIGN_OR_RETURN(bias, options.bias_in_memory.has_value()
                                  ? *options.bias_in_memory
                                  : ReadNpy(*options.bias));
    SM_RETURN_IF_ERROR(InContext(*options.bias, CheckBias(bias, weights)));
  }
  Linear linear;
  linear.matrix.weights = std::move(weights);
  linear.bias = std::move(bias.values);
  return OneLayerModel(options.weights, std::move(linear), FilesOf(options));
}

// `what` is empty if the array is all that its file can hold.
absl::StatusOr<ImportedGraph> ImportArray(const SourceOptions& options,
                                          const Array& weights,
                                          const std::string& what) {
  SM_ASSIGN_OR_RETURN(ImportedGraph model,
                      ImportMatrix(options, ToWeights(weights)));
  if (weights.shape.size() > 2 || !what.empty()) {
    const Graph& graph = model.graph;
    model.notes.push_back(absl::StrCat(
        "Read ", what.empty() ? "the weights" : what, ", of shape ",
        Bracketed(weights.shape), ", as ", TotalSize(graph, graph.outputs),
        " outputs by ", TotalSize(graph, graph.inputs), " inputs."));
  }
  return model;
}

absl::StatusOr<ImportedGraph> ImportTensors(const SourceOptions& options,
                                            const NamedArrays& arrays) {
  if (IsScipyMatrix(arrays))
    return ImportMatrix(options, ReadScipyMatrix(arrays));
  if (!options.layers.has_value() && IsOneMatrix(arrays)) {
    const auto& [name, stored] = *arrays.begin();
    SM_RETURN_IF_ERROR(InContext(options.weights, stored.unusable));
    return ImportArray(options, stored.array, Describe("array", name));
  }
  SM_RETURN_IF_ERROR(CheckOptionsApply(options, FileFormat::kNpz));
  SM_ASSIGN_OR_RETURN(
      ImportedCheckpoint model,
      InContext(options.weights, ImportCheckpoint(arrays, options.layers)));
  return ImportedGraph{std::move(model.graph), FilesOf(options),
                       std::move(model.notes)};
}

absl::StatusOr<ImportedGraph> ImportGraph(const SourceOptions& options,
                                          absl::Span<const uint8_t> file) {
  SM_ASSIGN_OR_RETURN(OnnxModel model,
                      ImportOnnx(options.weights, file, options.onnx));
  return ImportedGraph{std::move(model.graph), std::move(model.files),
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
    return ShapeAsMatrix(*shape).status();
  }
  const auto format = DetectFormat(path, start);
  for (const auto& [kind, most] : {std::pair(FileFormat::kOnnx, kMaxModelBytes),
                                   std::pair(FileFormat::kAmp, kMaxAmpBytes)}) {
    if (format.ok() && *format == kind && size > static_cast<uintmax_t>(most))
      return Invalid("too large: the limit is ", most, " bytes");
  }
  return absl::OkStatus();
}

absl::StatusOr<ImportedGraph> ImportFile(const SourceOptions& options) {
  const std::string& path = options.weights;
  SM_RETURN_IF_ERROR(InContext(path, CheckLargeFile(path)));
  // Collections of Matrix Market files publish them so.
  const auto read = absl::EndsWith(path, ".mtx.gz") ? ReadGzipFile : ReadFile;
  SM_ASSIGN_OR_RETURN(const std::vector<uint8_t> file,
                      read(path, kMaxArrayBytes));
  SM_ASSIGN_OR_RETURN(const FileFormat format,
                      InContext(path, DetectFormat(path, file)));
  if (format == FileFormat::kOnnx || format == FileFormat::kTflite ||
      format == FileFormat::kAmp)
    SM_RETURN_IF_ERROR(CheckOptionsApply(options, format));
  if (format == FileFormat::kOnnx) return ImportGraph(options, file);
  if (format == FileFormat::kTflite) {
    SM_ASSIGN_OR_RETURN(importer::ConvertedModel model,
                        InContext(path, ImportTflite(file, options.onnx)));
    return ImportedGraph{
        std::move(model.graph), {path}, std::move(model.notes)};
  }
  if (format == FileFormat::kAmp) {
    SM_ASSIGN_OR_RETURN(importer::ConvertedModel amp,
                        InContext(path, ImportAmp(file, options.quality)));
    return ImportedGraph{std::move(amp.graph), {path}, std::move(amp.notes)};
  }
  if (format == FileFormat::kNpy) {
    SM_ASSIGN_OR_RETURN(const Array weights, InContext(path, ParseNpy(file)));
    return ImportArray(options, weights, "");
  }
  if (format == FileFormat::kMatrixMarket) {
    return ImportMatrix(
        options, ParseMatrixMarket({reinterpret_cast<const char*>(file.data()),
                                    file.size()}));
  }
  const auto parse = format == FileFormat::kNpz ? ParseNpz : ParseSafetensors;
  SM_ASSIGN_OR_RETURN(const NamedArrays arrays, InContext(path, parse(file)));
  return ImportTensors(options, arrays);
}

absl::StatusOr<ImportedGraph> ImportFromMemory(const SourceOptions& options) {
  const Arrays& arrays = *options.weights_in_memory;
  if (const auto* weights = std::get_if<Array>(&arrays))
    return ImportArray(options, *weights, "");
  return ImportTensors(options, std::get<NamedArrays>(arrays));
}

// Whether `path` is a file, or is meant to be one.
bool NamesAFile(const std::string& path) {
  for (const char* extension : {".aidax", ".json", ".mtx", ".mtx.gz", ".nam",
                                ".npy", ".npz", ".onnx", ".safetensors"}) {
    if (absl::EndsWith(path, extension)) return true;
  }
  std::error_code counts_as_missing;
  const auto status = std::filesystem::status(path, counts_as_missing);
  return exists(status) && !is_directory(status);
}

absl::StatusOr<ImportedGraph> ImportWeights(const SourceOptions& options) {
  if (options.weights_in_memory.has_value()) return ImportFromMemory(options);
  const std::string& path = options.weights;
  if (absl::EndsWith(path, ".raw") || absl::EndsWith(path, ".raw.gz")) {
    return Invalid(path,
                   ": give the prefix that a Lyra layer's files share, which "
                   "is what comes before \"weights.raw\"");
  }
  return NamesAFile(path) ? ImportFile(options) : ImportLyra(options);
}

}  // namespace

absl::StatusOr<ImportedGraph> Import(const SourceOptions& options) {
  SM_ASSIGN_OR_RETURN(ImportedGraph model, ImportWeights(options));
  const InitialState& initial = options.initial_state;
  SM_RETURN_IF_ERROR(SetInitialState(initial, options.weights, model.graph));
  model.files.insert(model.files.end(), initial.files.begin(),
                     initial.files.end());
  return model;
}

}  // namespace sparse_matmul::internal
