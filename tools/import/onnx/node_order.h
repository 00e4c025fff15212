// Which of a graph's nodes run, and in what order.

#ifndef TOOLS_IMPORT_ONNX_NODE_ORDER_H_
#define TOOLS_IMPORT_ONNX_NODE_ORDER_H_

#include <string>
#include <vector>

#include "tools/import/onnx/onnx_file.h"

namespace sparse_matmul::internal::importer::onnx_reader {

// Moves each node after the sources of what it reads, which ONNX asks for but
// its own tools do not always do. Any that are on or after a cycle go last.
void SortNodes(FileGraph& graph);

// Leaves a sorted graph with these outputs, and the nodes that they need.
void KeepOutputs(const std::vector<std::string>& outputs, FileGraph& graph);

}  // namespace sparse_matmul::internal::importer::onnx_reader

#endif  // TOOLS_IMPORT_ONNX_NODE_ORDER_H_
