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
#include "layers/files/gzip_file.h"
#include "layers/files/read_file.h"
#include "layers/limits.h"
#include "layers/model/graph/graph_builder.h"
#include "numerics/platform/errors.h"
#include "numerics/platform/status_macros.h"
#include "tools/import/amps/import_amp.h"
#include "tools/import/arrays/json_arrays.h"
#include "tools/import/arrays/npy.h"
#include "tools/import/arrays/npz.h"
#include "tools/import/arrays/safetensors.h"
#include "tools/import/checkpoint/import_checkpoint.h"
#include "tools/import/file_format.h"
#include "tools/import/keras/read_keras.h"
#include "tools/import/keras/weights.h"
#include "tools/import/lyra_layer.h"
#include "tools/import/matrices/lone_layer.h"
#include "tools/import/matrices/matrix_market.h"
#include "tools/import/matrices/scipy.h"
#include "tools/import/onnx/import_onnx.h"
#include "tools/import/pytorch/read_pytorch.h"
#include "tools/import/tflite/import_tflite.h"

namespace sparse_matmul::internal {
namespace {

// What a file holds, whatever its format.
enum class Contents { kMatrix, kCheckpoint, kGraph, kAmp };

absl::Status CheckOptionsApply(const SourceOptions& options,
                               Contents contents) {
  const auto only_for = [&](const char* flag, const char* formats) {
    return Invalid(options.weights, ": ", flag, " is only for ", formats);
  };
  if (options.bias.has_value() && contents != Contents::kMatrix)
    return only_for("--bias", "a single matrix");
  if (options.layers.has_value() && contents != Contents::kCheckpoint) {
    return only_for("--layers",
                    options.weights_in_memory.has_value()
                        ? "a state dict"
                        : "checkpoints, which do not record their layers");
  }
  if (options.quality.has_value() && contents != Contents::kAmp)
    return only_for("--quality", ".nam files");
  const importer::PortOptions& ports = options.ports;
  for (const auto& [flag, is_absent] :
       {std::pair("--state", ports.states.empty()),
        {"--shape", ports.shapes.empty()},
        {"--set", ports.constants.empty()},
        {"--time-axis", ports.time_axes.empty()},
        {"--keep-output", ports.kept_outputs.empty()}}) {
    if (!is_absent && contents != Contents::kGraph)
      return only_for(flag, "ONNX, TFLite and Keras models");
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
  SM_RETURN_IF_ERROR(CheckOptionsApply(options, Contents::kMatrix));
  SM_ASSIGN_OR_RETURN(Linear linear, ReadLyraLayer(files));
  return OneLayerModel(files.weights, std::move(linear),
                       {files.weights, files.mask, files.bias});
}

absl::StatusOr<ImportedGraph> ImportMatrix(const SourceOptions& options,
                                           absl::StatusOr<BlockCsr> read) {
  SM_RETURN_IF_ERROR(CheckOptionsApply(options, Contents::kMatrix));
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
                                            const NamedArrays& arrays,
                                            const Recorded& recorded = {}) {
  if (IsScipyMatrix(arrays))
    return ImportMatrix(options, ReadScipyMatrix(arrays));
  const bool has_code = !recorded.chain.ok() || !recorded.chain->empty();
  if (!options.layers.has_value() && !has_code && IsOneMatrix(arrays)) {
    const auto& [name, stored] = *arrays.begin();
    SM_RETURN_IF_ERROR(InContext(options.weights, stored.unusable));
    return ImportArray(options, stored.array, Describe("array", name));
  }
  SM_RETURN_IF_ERROR(CheckOptionsApply(options, Contents::kCheckpoint));
  SM_ASSIGN_OR_RETURN(
      ImportedCheckpoint model,
      InContext(options.weights,
                ImportCheckpoint(arrays, options.layers, recorded)));
  return ImportedGraph{std::move(model.graph), FilesOf(options),
                       std::move(model.notes)};
}

absl::StatusOr<ImportedGraph> FromFile(
    const std::string& path, absl::StatusOr<importer::ConvertedModel> read) {
  SM_ASSIGN_OR_RETURN(importer::ConvertedModel model,
                      InContext(path, std::move(read)));
  return ImportedGraph{std::move(model.graph),
                       {path},
                       std::move(model.notes),
                       std::move(model.shapes)};
}

absl::StatusOr<ImportedGraph> ImportGraph(const SourceOptions& options,
                                          FileFormat format,
                                          absl::Span<const uint8_t> file) {
  SM_RETURN_IF_ERROR(CheckOptionsApply(options, Contents::kGraph));
  if (format == FileFormat::kTflite)
    return FromFile(options.weights, ImportTflite(file, options.ports));
  SM_ASSIGN_OR_RETURN(OnnxModel model,
                      ImportOnnx(options.weights, file, options.ports));
  return ImportedGraph{std::move(model.graph), std::move(model.files),
                       std::move(model.notes), std::move(model.shapes)};
}

absl::StatusOr<ImportedGraph> ImportKerasFile(const SourceOptions& options,
                                              absl::Span<const uint8_t> bytes) {
  SM_ASSIGN_OR_RETURN(const KerasFile file,
                      InContext(options.weights, ReadKeras(bytes)));
  if (file.config.empty()) {
    const Checkpoint checkpoint = AsCheckpoint(file.weights);
    return ImportTensors(options, checkpoint.arrays, checkpoint.recorded);
  }
  SM_RETURN_IF_ERROR(CheckOptionsApply(options, Contents::kGraph));
  return FromFile(options.weights, ImportKeras(file, options.ports));
}

// With --layers it is a checkpoint, and otherwise an amplifier.
absl::StatusOr<ImportedGraph> ImportJson(const SourceOptions& options,
                                         absl::Span<const uint8_t> file) {
  if (options.layers.has_value()) {
    SM_ASSIGN_OR_RETURN(const NamedArrays arrays,
                        InContext(options.weights, ParseJsonArrays(file)));
    return ImportTensors(options, arrays);
  }
  SM_RETURN_IF_ERROR(CheckOptionsApply(options, Contents::kAmp));
  return FromFile(options.weights, ImportAmp(file, options.quality));
}

// Some formats have limits below that of a file, and these are checked from the
// start of a large one, before it fills the memory.
absl::Status CheckLargeFile(const std::string& path) {
  constexpr uintmax_t kLargeBytes = 1 << 24;
  const uintmax_t size = FileSize(path).value_or(0);
  if (size < kLargeBytes) return absl::OkStatus();
  std::vector<uint8_t> start(4096);
  std::ifstream(path, std::ios::binary)
      .read(reinterpret_cast<char*>(start.data()),
            static_cast<std::streamsize>(start.size()));
  if (const auto shape = ParseNpyShape(start); shape.ok()) {
    return ShapeAsMatrix(*shape).status();
  }
  const auto format = DetectFormat(path, start);
  for (const auto& [kind, most] :
       {std::pair(FileFormat::kOnnx, kMaxModelBytes),
        std::pair(FileFormat::kTflite, kMaxModelBytes),
        std::pair(FileFormat::kJson, kMaxAmpBytes)}) {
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
  if (format == FileFormat::kOnnx || format == FileFormat::kTflite)
    return ImportGraph(options, format, file);
  if (format == FileFormat::kKeras) return ImportKerasFile(options, file);
  if (format == FileFormat::kJson) return ImportJson(options, file);
  if (format == FileFormat::kPyTorch) {
    SM_ASSIGN_OR_RETURN(const Checkpoint checkpoint,
                        InContext(path, ReadPyTorch(file)));
    return ImportTensors(options, checkpoint.arrays, checkpoint.recorded);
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
  for (const char* extension :
       {".aidax", ".ckpt", ".h5", ".json", ".keras", ".pt", ".pth", ".tflite",
        ".mtx", ".mtx.gz", ".nam", ".npy", ".npz", ".onnx", ".safetensors"}) {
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
