// Removes work from a float32 graph without changing what it computes, beyond
// rounding.

#ifndef TOOLS_IMPORT_ONNX_SIMPLIFY_H_
#define TOOLS_IMPORT_ONNX_SIMPLIFY_H_

#include "layers/model/graph/graph.h"

namespace sparse_matmul::internal::onnx_import {

// Merges nodes that repeat one another, folds a constant scale or offset into
// the Linear before it, fuses unrolled cells, and drops the nodes and states
// that no output needs.
void Simplify(Graph& graph);

}  // namespace sparse_matmul::internal::onnx_import

#endif  // TOOLS_IMPORT_ONNX_SIMPLIFY_H_
