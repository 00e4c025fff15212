#include "tools/import/import.h"

#include <filesystem>
#include <string>
#include <system_error>
#include <utility>

#include "absl/strings/match.h"
#include "layers/errors.h"
#include "layers/status_macros.h"
#include "tools/import/lyra_layer.h"
#include "tools/import/npy_layer.h"

namespace sparse_matmul::internal {
namespace {

Graph OneLayerGraph(Linear linear) {
  Graph graph;
  graph.value_sizes = {linear.matrix.weights.cols, linear.matrix.weights.rows};
  graph.inputs = {{"input", 0}};
  graph.outputs = {{"output", 1}};
  graph.nodes.push_back({"linear", {0}, {1}, std::move(linear)});
  return graph;
}

absl::StatusOr<ImportedModel> ImportNpy(const ImportOptions& options) {
  SM_ASSIGN_OR_RETURN(Linear linear,
                      ReadNpyLayer(options.weights, options.bias));
  ImportedModel model{OneLayerGraph(std::move(linear)), {options.weights}};
  if (options.bias.has_value()) model.files.push_back(*options.bias);
  return model;
}

absl::StatusOr<ImportedModel> ImportLyra(const ImportOptions& options) {
  SM_ASSIGN_OR_RETURN(const RawLayerFiles files,
                      FindLyraFiles(options.weights));
  if (options.bias.has_value()) {
    return Invalid(*options.bias, ": a Lyra layer has its own bias, in ",
                   files.bias);
  }
  SM_ASSIGN_OR_RETURN(Linear linear, ReadLyraLayer(files));
  return ImportedModel{OneLayerGraph(std::move(linear)),
                       {files.weights, files.mask, files.bias}};
}

}  // namespace

absl::StatusOr<ImportedModel> Import(const ImportOptions& options) {
  const std::string& path = options.weights;
  if (absl::EndsWith(path, ".raw") || absl::EndsWith(path, ".raw.gz")) {
    return Invalid(path,
                   ": give the prefix that a Lyra layer's files share, which "
                   "is what comes before \"weights.raw\"");
  }
  std::error_code counts_as_missing;
  const auto status = std::filesystem::status(path, counts_as_missing);
  const bool is_file = exists(status) && !is_directory(status);
  return is_file || absl::EndsWith(path, ".npy") ? ImportNpy(options)
                                                 : ImportLyra(options);
}

}  // namespace sparse_matmul::internal
