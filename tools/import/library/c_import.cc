#include "sparse_matmul/c_import.h"

#include <cstdint>
#include <string>
#include <utility>

#include "absl/strings/str_join.h"
#include "layers/model/c_handles.h"
#include "numerics/platform/status_macros.h"
#include "sparse_matmul/import.h"

namespace {

using sparse_matmul::internal::Message;

template <typename Source>
smm_status Import(bool has_source, Source source, double quality,
                  smm_model** model, Message message) {
  sparse_matmul::ImportOptions options;
  if (quality != 1) options.quality = quality;
  std::string notes;
  const auto import = [&]() -> absl::StatusOr<sparse_matmul::Model> {
    SM_ASSIGN_OR_RETURN(auto imported,
                        sparse_matmul::ImportModel(source, options));
    notes = absl::StrJoin(imported.notes, "\n");
    return std::move(imported.model);
  };
  const smm_status status = sparse_matmul::internal::Create(
      has_source, import,
      quality >= 0 && quality <= 1 ? SMM_LOAD_FAILED : SMM_INVALID_ARGUMENT,
      model, message);
  return status == SMM_OK ? message.Report(status, notes) : status;
}

}  // namespace

smm_status smm_model_import(const char* path, double quality, smm_model** model,
                            char* message, size_t message_size) {
  return Import(path != nullptr, path, quality, model, {message, message_size});
}

smm_status smm_model_import_from_memory(const void* bytes, size_t size,
                                        double quality, smm_model** model,
                                        char* message, size_t message_size) {
  return Import(
      sparse_matmul::internal::IsBuffer(bytes, size),
      absl::Span<const uint8_t>(static_cast<const uint8_t*>(bytes), size),
      quality, model, {message, message_size});
}
