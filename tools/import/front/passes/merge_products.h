// Multiplies out two matrices that have nothing between them.

#ifndef TOOLS_IMPORT_FRONT_PASSES_MERGE_PRODUCTS_H_
#define TOOLS_IMPORT_FRONT_PASSES_MERGE_PRODUCTS_H_

#include "layers/model/graph/graph.h"

namespace sparse_matmul::internal::importer {

// It does so where that has fewer weights. The first is left unread.
void MergeProducts(Graph& graph);

}  // namespace sparse_matmul::internal::importer

#endif  // TOOLS_IMPORT_FRONT_PASSES_MERGE_PRODUCTS_H_
