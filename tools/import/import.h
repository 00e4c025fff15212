// Turns trained weights, in whichever format, into a float32 graph.

#ifndef TOOLS_IMPORT_IMPORT_H_
#define TOOLS_IMPORT_IMPORT_H_

#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "layers/model/graph/graph.h"
#include "tools/import/arrays/array.h"
#include "tools/import/arrays/stored_array.h"
#include "tools/import/front/convert_source.h"
#include "tools/import/initial_state.h"

namespace sparse_matmul::internal {

// An option that does not apply to the format of `weights` is an error.
struct SourceOptions {
  // A file of any `FileFormat`, or a Lyra prefix.
  std::string weights;
  std::optional<std::string> bias;    // A .npy file, to go with one matrix.
  std::optional<std::string> layers;  // For a checkpoint.
  importer::PortOptions ports;
  std::optional<double> quality;  // For an amplifier.
  InitialState initial_state;

  // Each stands in for a file. `weights` or `bias` is then no path, but what
  // messages call it.
  std::optional<Arrays> weights_in_memory;
  std::optional<Array> bias_in_memory;
};

struct ImportedGraph {
  // Valid, and float32 throughout. Its block shapes mean nothing yet: choosing
  // them is for `Compress`.
  Graph graph;
  std::vector<std::string> files;  // Every file that it was read from.
  std::vector<std::string> notes;  // What the user should check, a line each.
  importer::PortShapes shapes = {};
};

// An error names the file and the cause.
absl::StatusOr<ImportedGraph> Import(const SourceOptions& options);

}  // namespace sparse_matmul::internal

#endif  // TOOLS_IMPORT_IMPORT_H_
