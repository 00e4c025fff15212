#include "tools/import/checkpoint/import_checkpoint.h"

#include <algorithm>
#include <cstddef>
#include <iterator>
#include <string>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "numerics/platform/errors.h"
#include "numerics/platform/status_macros.h"
#include "tools/import/arrays/array.h"
#include "tools/import/checkpoint/build_graph.h"
#include "tools/import/checkpoint/check_unused.h"
#include "tools/import/checkpoint/choose_layers.h"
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

// Keras lets a model change them, and its weights do not show that.
bool AssumesActivations(const LayerSpec& spec, const TensorIndex& tensors) {
  return IsRecurrent(spec.kind) && spec.kind < LayerKind::kRnnTanh &&
         spec.activations.empty() &&
         absl::c_any_of(
             tensors.NamesUnder(CanonicalName(spec.prefix.value_or(""))),
             [](const std::string& name) {
               return absl::EndsWith(name, "recurrent_kernel");
             });
}

void AddNotes(const std::vector<LayerSpec>& specs, const TensorIndex& tensors,
              std::vector<std::string>& notes) {
  for (const LayerSpec& spec : specs) {
    if (!AssumesActivations(spec, tensors)) continue;
    notes.push_back(absl::StrCat(Describe("The layer", NameOf(spec)),
                                 " has tanh, and sigmoid gates. For others, "
                                 "write KIND=ACTIVATION/GATES:PREFIX."));
  }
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
}

}  // namespace

absl::StatusOr<ImportedCheckpoint> ImportCheckpoint(
    const NamedArrays& arrays, const std::optional<std::string>& layers,
    const Recorded& recorded) {
  if (arrays.empty()) return Invalid("it holds no tensors");
  SM_ASSIGN_OR_RETURN(TensorIndex tensors, TensorIndex::Create(arrays));
  if (!layers.has_value() &&
      (!recorded.chain.ok() || recorded.chain->empty())) {
    return Invalid(recorded.chain.status().message(),
                   recorded.chain.ok() ? "a checkpoint needs --layers"
                                       : ". Export it to ONNX or, for a chain "
                                         "of its layers alone, give --layers",
                   ". Its tensors are:\n", ListTensors(arrays),
                   ListLayers(tensors));
  }
  std::vector<std::string> notes;
  SM_ASSIGN_OR_RETURN(const std::vector<LayerSpec> specs,
                      ChooseLayers(layers, recorded, tensors, notes));
  std::vector<Layer> chain;
  for (const LayerSpec& spec : specs) {
    SM_ASSIGN_OR_RETURN(std::vector<Layer> read, ReadLayers(spec, tensors));
    std::move(read.begin(), read.end(), std::back_inserter(chain));
  }
  SM_ASSIGN_OR_RETURN(Graph graph, BuildGraph(std::move(chain)));
  SM_RETURN_IF_ERROR(CheckUnused(specs, tensors));
  AddNotes(specs, tensors, notes);
  return ImportedCheckpoint{std::move(graph), std::move(notes)};
}

}  // namespace sparse_matmul::internal
