// Walks an ONNX graph, node by node, and has each operator emit its work.

#ifndef TOOLS_IMPORT_ONNX_EVALUATOR_H_
#define TOOLS_IMPORT_ONNX_EVALUATOR_H_

#include <map>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "tools/import/front/context.h"
#include "tools/import/front/tensor.h"
#include "tools/import/front/work.h"
#include "tools/import/onnx/onnx_file.h"

namespace sparse_matmul::internal::importer::onnx_reader {

// As `SourceModel::Evaluator`.
absl::StatusOr<std::vector<Tensor>> Evaluate(
    const OnnxFile& file, const std::map<std::string, Tensor>& inputs,
    const Context& context, Work& work);

}  // namespace sparse_matmul::internal::importer::onnx_reader

#endif  // TOOLS_IMPORT_ONNX_EVALUATOR_H_
