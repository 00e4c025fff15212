#include "tools/import/lyra_layer.h"

#include <string>

#include "layers/model/graph/graph_builder.h"
#include "numerics/platform/errors.h"
#include "numerics/platform/status_macros.h"

namespace sparse_matmul::internal {

absl::StatusOr<RawLayerFiles> FindLyraFiles(const std::string& prefix) {
  return InContext(prefix + ": not a file or a Lyra prefix",
                   FindRawLayerFiles(prefix));
}

absl::StatusOr<Linear> ReadLyraLayer(const RawLayerFiles& files) {
  SM_ASSIGN_OR_RETURN(const RawLayer raw,
                      ReadRawLayerFiles(files, ElementType::kFloat32));
  return MakeLinear(KeptWeights(raw), raw.bias);
}

}  // namespace sparse_matmul::internal
