// `sparse-matmul convert`: trained weights to a model file.

#ifndef TOOLS_CLI_CONVERT_H_
#define TOOLS_CLI_CONVERT_H_

#include <ostream>
#include <string>

#include "absl/status/status.h"
#include "tools/compress/compress.h"
#include "tools/import/import.h"

namespace sparse_matmul::internal {

struct ConvertOptions {
  ImportOptions source;
  CompressOptions compression;
  std::string output;
  bool emit_c = false;  // Whether `output` is C source.
};

// Writes the model, then reports each layer and its error to `out`.
absl::Status Convert(const ConvertOptions& options, std::ostream& out);

}  // namespace sparse_matmul::internal

#endif  // TOOLS_CLI_CONVERT_H_
