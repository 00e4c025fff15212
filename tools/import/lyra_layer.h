// Imports a linear layer from Lyra's float files. Its fixed16 files do not
// record their exponent, so they cannot be imported.

#ifndef TOOLS_IMPORT_LYRA_LAYER_H_
#define TOOLS_IMPORT_LYRA_LAYER_H_

#include <string>

#include "absl/status/statusor.h"
#include "layers/files/raw_layer.h"
#include "layers/model/graph/graph.h"

namespace sparse_matmul::internal {

// The files of a path that names no file itself, and so may be their prefix.
absl::StatusOr<RawLayerFiles> FindLyraFiles(const std::string& prefix);

absl::StatusOr<Linear> ReadLyraLayer(const RawLayerFiles& files);

}  // namespace sparse_matmul::internal

#endif  // TOOLS_IMPORT_LYRA_LAYER_H_
