// Imports a linear layer from Lyra's float files. Its fixed16 files do not
// record their exponent, so they cannot be imported.

#ifndef TOOLS_IMPORT_LYRA_LAYER_H_
#define TOOLS_IMPORT_LYRA_LAYER_H_

#include <string>

#include "absl/status/statusor.h"
#include "layers/files/raw_layer.h"
#include "layers/model/graph.h"

namespace sparse_matmul::internal {

// PREFIXweights.raw, PREFIXmask.raw and PREFIXbias.raw, each with or without
// ".gz". An error says what was looked for.
absl::StatusOr<RawLayerFiles> FindLyraFiles(const std::string& prefix);

absl::StatusOr<Linear> ReadLyraLayer(const RawLayerFiles& files);

}  // namespace sparse_matmul::internal

#endif  // TOOLS_IMPORT_LYRA_LAYER_H_
