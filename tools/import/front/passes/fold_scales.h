// Makes a bias or a batch norm after a product cost nothing.

#ifndef TOOLS_IMPORT_FRONT_PASSES_FOLD_SCALES_H_
#define TOOLS_IMPORT_FRONT_PASSES_FOLD_SCALES_H_

#include "layers/model/graph/graph.h"

namespace sparse_matmul::internal::importer {

// Folds a constant scale or offset into the Linear before it, if nothing else
// reads that. Rounding may change.
void FoldScales(Graph& graph);

}  // namespace sparse_matmul::internal::importer

#endif  // TOOLS_IMPORT_FRONT_PASSES_FOLD_SCALES_H_
