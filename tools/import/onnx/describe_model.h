// Tells the front end about an ONNX file.

#ifndef TOOLS_IMPORT_ONNX_DESCRIBE_MODEL_H_
#define TOOLS_IMPORT_ONNX_DESCRIBE_MODEL_H_

#include "tools/import/front/source_model.h"
#include "tools/import/onnx/onnx_file.h"

namespace sparse_matmul::internal::importer::onnx_reader {

// The result refers to `file`.
SourceModel AsSourceModel(const OnnxFile& file);

}  // namespace sparse_matmul::internal::importer::onnx_reader

#endif  // TOOLS_IMPORT_ONNX_DESCRIBE_MODEL_H_
