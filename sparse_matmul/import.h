// Opens a model as it was published, inside an app or a plug-in.
//
//   absl::StatusOr<ImportedModel> amp = ImportModel("lead.nam");
//   absl::StatusOr<Stream> stream = amp->model.NewStream();
//
// Link sparse_matmul::import, or sparse_matmul::import_amps to leave out ONNX
// and TFLite.

#ifndef SPARSE_MATMUL_IMPORT_H_
#define SPARSE_MATMUL_IMPORT_H_

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "sparse_matmul/model.h"
#include "sparse_matmul/model_builder.h"

namespace sparse_matmul {

struct ImportOptions {
  // From 0 to 1. It picks among the sizes that a .nam file offers, of which the
  // default is the largest. Other files have only one.
  std::optional<double> quality;
  WeightType type = WeightType::kAuto;  // A .smm file keeps its own.
};

struct ImportedModel {
  Model model;
  std::vector<std::string> notes;  // What a user may want to know, a line each.
};

// Reads a .nam file, the JSON of RTNeural, AIDA-X or GuitarML, or a .onnx,
// .tflite or .smm file, whatever it is called. An error names the file and the
// cause.
//
// It allocates and takes milliseconds or more, so keep it off the audio thread.
// It starts no thread, prints nothing and throws nothing, and any threads may
// call it at once.
absl::StatusOr<ImportedModel> ImportModel(const std::string& path,
                                          const ImportOptions& options = {});

// The same, from the contents of a file. `bytes` is not kept.
absl::StatusOr<ImportedModel> ImportModel(absl::Span<const uint8_t> bytes,
                                          const ImportOptions& options = {});

}  // namespace sparse_matmul

#endif  // SPARSE_MATMUL_IMPORT_H_
