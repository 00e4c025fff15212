// Turns trained weights, in whichever format, into a float32 graph.

#ifndef TOOLS_IMPORT_IMPORT_H_
#define TOOLS_IMPORT_IMPORT_H_

#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "layers/model/graph.h"

namespace sparse_matmul::internal {

struct ImportOptions {
  std::string weights;              // A .npy file or a Lyra prefix.
  std::optional<std::string> bias;  // A .npy file, to go with .npy weights.
};

struct ImportedModel {
  // Valid, and float32 throughout. Its block shapes mean nothing yet: choosing
  // them is for `Compress`.
  Graph graph;
  std::vector<std::string> files;  // Every file that it was read from.
};

// An error names the file and the cause.
absl::StatusOr<ImportedModel> Import(const ImportOptions& options);

}  // namespace sparse_matmul::internal

#endif  // TOOLS_IMPORT_IMPORT_H_
