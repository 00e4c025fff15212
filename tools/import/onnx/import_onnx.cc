#include "tools/import/onnx/import_onnx.h"

#include <cstdint>
#include <exception>
#include <new>
#include <string>
#include <utility>

#include "absl/status/status.h"
#include "numerics/platform/errors.h"
#include "numerics/platform/status_macros.h"
#include "tools/import/front/convert_source.h"
#include "tools/import/onnx/describe_model.h"
#include "tools/import/onnx/onnx_file.h"

namespace sparse_matmul::internal {
namespace {

absl::StatusOr<OnnxModel> Import(const std::string& path,
                                 absl::Span<const uint8_t> bytes,
                                 const importer::PortOptions& options) {
  namespace reader = importer::onnx_reader;
  // Before this, arithmetic had its own rules of broadcasting.
  constexpr int64_t kOldestOpset = 7;

  SM_ASSIGN_OR_RETURN(const reader::OnnxFile file,
                      reader::ParseOnnxFile(path, bytes));
  if (file.opset < kOldestOpset) {
    return Invalid("its opset is ", file.opset,
                   ", and the oldest supported is ", kOldestOpset);
  }
  SM_ASSIGN_OR_RETURN(
      importer::ConvertedModel converted,
      importer::ConvertSource(reader::AsSourceModel(file), options));
  OnnxModel model{std::move(converted), file.side_files};
  if (!path.empty()) model.files.insert(model.files.begin(), path);
  return model;
}

}  // namespace

absl::StatusOr<OnnxModel> ImportOnnx(const std::string& path,
                                     absl::Span<const uint8_t> bytes,
                                     const importer::PortOptions& options) try {
  absl::StatusOr<OnnxModel> model = Import(path, bytes, options);
  if (path.empty()) return model;
  return InContext(path, std::move(model));
} catch (const std::bad_alloc&) {
  return absl::ResourceExhaustedError("out of memory");
} catch (const std::exception& error) {
  return absl::InternalError(error.what());
}

}  // namespace sparse_matmul::internal
