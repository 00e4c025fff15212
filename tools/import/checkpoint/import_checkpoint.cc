#include "tools/import/checkpoint/import_checkpoint.h"

#include <algorithm>
#include <cstddef>
#include <iterator>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "numerics/platform/errors.h"
#include "numerics/platform/status_macros.h"
#include "tools/import/arrays/array.h"
#include "tools/import/checkpoint/build_graph.h"
#include "tools/import/checkpoint/check_unused.h"
#include "tools/import/checkpoint/layer_spec.h"
#include "tools/import/checkpoint/list_layers.h"
#include "tools/import/checkpoint/read_layers.h"
#include "tools/import/checkpoint/tensor_index.h"

namespace sparse_matmul::internal {
namespace {

std::string ListTensors(const NamedArrays& arrays) {
  // One absurd name must not widen every line.
  constexpr size_t kMaxColumn = 80;
  int width = 0;
  for (const auto& array : arrays) {
    width = std::max<int>(width, std::min(array.first.size(), kMaxColumn));
  }
  std::string list;
  for (const auto& [name, stored] : arrays) {
    absl::StrAppendFormat(
        &list, "  %-*s  %-14s %s\n", width, absl::Utf8SafeCEscape(name),
        Bracketed(stored.array.shape), absl::Utf8SafeCEscape(stored.dtype));
  }
  return list;
}

std::vector<std::string> Notes(const std::vector<LayerSpec>& specs,
                               const TensorIndex& tensors) {
  std::vector<std::string> notes;
  for (const std::string& name : tensors.Unused()) {
    notes.push_back(absl::StrCat("Not used: ", Describe("tensor", name), "."));
  }
  // It may be a matrix in two factors, but an activation is easy to forget.
  for (size_t i = 1; i < specs.size(); ++i) {
    if (specs[i - 1].kind == LayerKind::kLinear &&
        specs[i].kind == LayerKind::kLinear) {
      notes.push_back(absl::StrCat("No activation comes before ",
                                   Describe("layer", NameOf(specs[i])), "."));
    }
  }
  return notes;
}

}  // namespace

absl::StatusOr<ImportedCheckpoint> ImportCheckpoint(
    const NamedArrays& arrays, const std::optional<std::string>& layers) {
  if (arrays.empty()) return Invalid("it holds no tensors");
  SM_ASSIGN_OR_RETURN(TensorIndex tensors, TensorIndex::Create(arrays));
  if (!layers.has_value()) {
    return Invalid("a checkpoint needs --layers. Its tensors are:\n",
                   ListTensors(arrays), ListLayers(tensors));
  }
  SM_ASSIGN_OR_RETURN(const std::vector<LayerSpec> specs,
                      ParseLayerSpecs(*layers));
  std::vector<Layer> chain;
  for (const LayerSpec& spec : specs) {
    SM_ASSIGN_OR_RETURN(std::vector<Layer> read, ReadLayers(spec, tensors));
    std::move(read.begin(), read.end(), std::back_inserter(chain));
  }
  SM_ASSIGN_OR_RETURN(Graph graph, BuildGraph(std::move(chain)));
  SM_RETURN_IF_ERROR(CheckUnused(specs, tensors));
  return ImportedCheckpoint{std::move(graph), Notes(specs, tensors)};
}

}  // namespace sparse_matmul::internal
