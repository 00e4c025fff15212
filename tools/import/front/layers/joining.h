// Layers that make an axis longer. Along the time axis, they add the history
// that later layers read.

#ifndef TOOLS_IMPORT_FRONT_LAYERS_JOINING_H_
#define TOOLS_IMPORT_FRONT_LAYERS_JOINING_H_

#include <cstdint>

#include "absl/status/statusor.h"
#include "tools/import/front/context.h"
#include "tools/import/front/tensor.h"

namespace sparse_matmul::internal::importer {

absl::StatusOr<Tensor> Concatenate(Context& context, const LayerInputs& inputs,
                                   int axis);

enum class PadMode { kConstant, kReflect, kEdge, kWrap };

struct PadOptions {
  int64_t before = 0;  // A negative number cuts.
  int64_t after = 0;
  PadMode mode = PadMode::kConstant;
  Element fill;
};

absl::StatusOr<Tensor> PadAxis(Context& context, Tensor x, int axis,
                               const PadOptions& options);

}  // namespace sparse_matmul::internal::importer

#endif  // TOOLS_IMPORT_FRONT_LAYERS_JOINING_H_
