// Reads Keras's .keras and .h5 files.

#ifndef TOOLS_IMPORT_KERAS_READ_KERAS_H_
#define TOOLS_IMPORT_KERAS_READ_KERAS_H_

#include <cstdint>
#include <string>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "tools/import/front/convert_source.h"
#include "tools/import/keras/hdf5.h"

namespace sparse_matmul::internal {

struct KerasFile {
  keras::Hdf5File weights;
  std::string config;  // JSON, or empty if the file holds weights alone.
  bool is_keras_3 = true;
};

absl::StatusOr<KerasFile> ReadKeras(absl::Span<const uint8_t> file);

// For one with a config. If layers cannot be run, the error lists them.
absl::StatusOr<importer::ConvertedModel> ImportKeras(
    const KerasFile& file, const importer::PortOptions& options);

}  // namespace sparse_matmul::internal

#endif  // TOOLS_IMPORT_KERAS_READ_KERAS_H_
