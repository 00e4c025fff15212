#include "tools/import/onnx/import_onnx.h"

#include <cstdint>
#include <string>
#include <utility>

#include "numerics/platform/errors.h"
#include "numerics/platform/status_macros.h"
#include "tools/import/front/convert_source.h"
#include "tools/import/onnx/describe_model.h"
#include "tools/import/onnx/onnx_file.h"

namespace sparse_matmul::internal {

absl::StatusOr<OnnxModel> ImportOnnx(const std::string& path,
                                     absl::Span<const uint8_t> bytes,
                                     const importer::PortOptions& options) {
  namespace reader = importer::onnx_reader;
  // Before this, arithmetic had its own rules of broadcasting.
  constexpr int64_t kOldestOpset = 7;

  SM_ASSIGN_OR_RETURN(const reader::OnnxFile file,
                      InContext(path, reader::ParseOnnxFile(path, bytes)));
  if (file.opset < kOldestOpset) {
    return Invalid(path, ": its opset is ", file.opset,
                   ", and the oldest supported is ", kOldestOpset);
  }
  SM_ASSIGN_OR_RETURN(
      importer::ConvertedModel converted,
      InContext(path,
                importer::ConvertSource(reader::AsSourceModel(file), options)));
  OnnxModel model{std::move(converted.graph), file.side_files,
                  std::move(converted.notes)};
  model.files.insert(model.files.begin(), path);
  return model;
}

}  // namespace sparse_matmul::internal
