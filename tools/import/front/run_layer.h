// Runs one layer of a reader's graph, and tracks time through it.

#ifndef TOOLS_IMPORT_FRONT_RUN_LAYER_H_
#define TOOLS_IMPORT_FRONT_RUN_LAYER_H_

#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "tools/import/front/context.h"
#include "tools/import/front/tensor.h"

namespace sparse_matmul::internal::importer {

// Gives a layer's outputs, usually with one call of a function in
// front/layers/. It may be called again with other tensors of the same shapes.
using LayerFunction = absl::FunctionRef<absl::StatusOr<std::vector<Tensor>>(
    Context&, const LayerInputs&)>;

// Calls `layer`, and gives its outputs what follows from the inputs, such as
// what has become of padding along the time axis. A layer that is refused may
// still give `outputs`, so that later ones can be checked.
absl::Status RunLayer(Context& context, const LayerInputs& given,
                      LayerFunction layer, std::vector<Tensor>& outputs);

}  // namespace sparse_matmul::internal::importer

#endif  // TOOLS_IMPORT_FRONT_RUN_LAYER_H_
