// Runs a checkpoint's layers through the front end, along a tensor's last axis.

#ifndef TOOLS_IMPORT_CHECKPOINT_APPLY_LAYER_H_
#define TOOLS_IMPORT_CHECKPOINT_APPLY_LAYER_H_

#include "absl/status/statusor.h"
#include "tools/import/checkpoint/layers.h"
#include "tools/import/front/context.h"
#include "tools/import/front/layers/cell.h"
#include "tools/import/front/tensor.h"

namespace sparse_matmul::internal {

importer::CellOptions AsCell(Recurrent layer);

// A recurrent layer takes [time, batch, features], and starts from zeros.
absl::StatusOr<importer::Tensor> ApplyLayer(const importer::Context& context,
                                            const importer::Tensor& x,
                                            Layer layer);

}  // namespace sparse_matmul::internal

#endif  // TOOLS_IMPORT_CHECKPOINT_APPLY_LAYER_H_
