#include "tools/compress/cost_model.h"

#include <algorithm>
#include <cstddef>
#include <string>

#include "layers/files/little_endian.h"
#include "layers/model/precision/cost.h"
#include "sparse_matmul/isa.h"
#include "tools/compress/fit_rounding.h"
#include "tools/compress/prune.h"

namespace sparse_matmul::internal {

double EstimateCycles(const Linear& layer, const std::vector<bool>& kept,
                      ElementType type, IsaKind isa) {
  const double fitting = CanFit(layer, type) ? CyclesToScaleColumns(layer) : 0;
  if (std::count(kept.begin(), kept.end(), false) == 0)
    return fitting + EstimateCycles(layer, type, isa);
  Linear pruned{
      {KeepBlocks(layer.matrix.weights, kept), {}, 0, layer.matrix.diagonal},
      {},
      layer.positions};
  std::vector<uint8_t>& values = pruned.matrix.weights.values;
  for (size_t i = 0; i < values.size() / sizeof(float); ++i)
    StoreLittleEndian(1.0F, values.data(), i);
  return fitting + EstimateCycles(pruned, type, isa);
}

IsaKind ActiveIsaKind() {
  const std::string name = ActiveIsa().value_or("");
  for (const IsaKind isa : kIsaKinds) {
    if (name == NameOf(isa)) return isa;
  }
  return IsaKind::kAvx2;
}

}  // namespace sparse_matmul::internal
