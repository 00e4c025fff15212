#include "tools/import/checkpoint/build_graph.h"

#include <cstddef>
#include <cstdint>
#include <limits>
#include <map>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/types/span.h"
#include "numerics/platform/errors.h"
#include "numerics/platform/status_macros.h"
#include "tools/import/checkpoint/apply_layer.h"
#include "tools/import/front/context.h"
#include "tools/import/front/emitter.h"
#include "tools/import/front/passes/passes.h"
#include "tools/import/front/tensor.h"
#include "tools/import/front/weights.h"

namespace sparse_matmul::internal {
namespace {

using importer::Context;
using importer::Tensor;

// The size of the model's input, if each layer takes what the last one gives.
absl::StatusOr<int> CheckChain(absl::Span<const Layer> layers) {
  const Layer* first = nullptr;
  const Layer* last = nullptr;
  for (const Layer& layer : layers) {
    if (layer.inputs == 0) continue;
    if (last != nullptr && last->outputs != layer.inputs) {
      return Invalid(Describe("layer", layer.name), " takes ", layer.inputs,
                     " values, but ", Describe("layer", last->name),
                     " before it gives ", last->outputs);
    }
    if (first == nullptr) first = &layer;
    last = &layer;
  }
  if (first == nullptr) return Invalid("--layers names no layer with tensors");
  return first->inputs;
}

}  // namespace

absl::StatusOr<Graph> BuildGraph(std::vector<Layer> layers) {
  SM_ASSIGN_OR_RETURN(const int inputs, CheckChain(layers));
  // Every weight has been read already, so their number needs no further bound.
  importer::Emitter emitter(std::numeric_limits<int64_t>::max());
  importer::Findings findings;
  Tensor x({1, 1, inputs}, emitter.AddInput("input", inputs),
           importer::TimeAxis{});
  // A layer may be listed twice, and each use has its own state.
  std::map<std::pair<std::string, size_t>, int> uses;
  for (Layer& layer : layers) {
    const int use = ++uses[{layer.name, layer.operation.index()}];
    emitter.set_name(use == 1 ? layer.name
                              : absl::StrCat(layer.name, "#", use));
    const Context context{emitter, findings, Describe("layer", layer.name)};
    SM_ASSIGN_OR_RETURN(
        x, InContext(context.layer, ApplyLayer(context, x, std::move(layer))));
    SM_RETURN_IF_ERROR(emitter.CheckLimits());
  }
  emitter.AddOutput("output", x.elements());
  Graph graph = std::move(emitter).Release();
  SM_RETURN_IF_ERROR(importer::Simplify(graph));
  SM_RETURN_IF_ERROR(Validate(graph));
  return graph;
}

}  // namespace sparse_matmul::internal
