// Walks the nodes of a TensorFlow Lite file, and calls the front end for each.

#ifndef TOOLS_IMPORT_TFLITE_EVALUATOR_H_
#define TOOLS_IMPORT_TFLITE_EVALUATOR_H_

#include <vector>

#include "absl/status/statusor.h"
#include "tools/import/front/context.h"
#include "tools/import/front/work.h"
#include "tools/import/tflite/call.h"

namespace sparse_matmul::internal::importer::tflite_reader {

// As `SourceModel::evaluate`, but with the main subgraph's `inputs` in order,
// and only those of its `outputs` that have these places. Quantised tensors,
// ports included, hold the real numbers that they stand for.
absl::StatusOr<Tensors> Evaluate(const TfliteFile& file, const Tensors& inputs,
                                 const std::vector<size_t>& outputs,
                                 bool stands_alone, const Context& context,
                                 Work& work);

}  // namespace sparse_matmul::internal::importer::tflite_reader

#endif  // TOOLS_IMPORT_TFLITE_EVALUATOR_H_
