// `sparse-matmul convert`: trained weights to a model file.

#ifndef TOOLS_CLI_CONVERT_H_
#define TOOLS_CLI_CONVERT_H_

#include <optional>
#include <ostream>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "tools/audio/audio_ends.h"
#include "tools/compress/options.h"
#include "tools/compress/progress.h"
#include "tools/import/arrays/stored_array.h"
#include "tools/import/import.h"

namespace sparse_matmul::internal {

// Reads the name of a type that a user may ask for, or lists them.
absl::StatusOr<AskedType> ParseType(absl::string_view name);

struct ConvertOptions {
  SourceOptions source;
  CompressOptions compression;
  AudioOptions audio;
  // The inputs of consecutive steps, as `run` reads them. A minimum SNR needs
  // it.
  std::vector<std::string> calibration;
  // Stands in for those files, and `calibration` is then what messages call it.
  std::optional<Arrays> calibration_in_memory;
  std::string output;
  bool emit_c = false;  // Whether `output` is C source.
};

// Writes the model, then reports to `out` each layer and its error, and the
// whole model's error and speed. Only calibration makes `progress`.
absl::Status Convert(const ConvertOptions& options, std::ostream& out,
                     const ProgressSink& progress = nullptr);

// The same, for a source that has been read already.
absl::Status ConvertImported(const ImportedGraph& imported,
                             const ConvertOptions& options, std::ostream& out,
                             const ProgressSink& progress);

// Fails if `options.output` is one of `sources` or the calibration data, or is
// named as another kind of file.
absl::Status CheckOutput(const ConvertOptions& options,
                         std::vector<std::string> sources);

}  // namespace sparse_matmul::internal

#endif  // TOOLS_CLI_CONVERT_H_
