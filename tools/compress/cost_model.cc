#include "tools/compress/cost_model.h"

#include <algorithm>
#include <cstddef>

#include "layers/files/little_endian.h"
#include "layers/model/precision/cost.h"
#include "tools/compress/prune.h"

namespace sparse_matmul::internal {

double EstimateCycles(const Linear& layer, const std::vector<bool>& kept,
                      ElementType type) {
  if (std::count(kept.begin(), kept.end(), false) == 0)
    return EstimateCycles(layer, type);
  Linear pruned{
      {KeepBlocks(layer.matrix.weights, kept), {}, 0, layer.matrix.diagonal},
      {},
      layer.positions};
  std::vector<uint8_t>& values = pruned.matrix.weights.values;
  for (size_t i = 0; i < values.size() / sizeof(float); ++i)
    StoreLittleEndian(1.0F, values.data(), i);
  return EstimateCycles(pruned, type);
}

}  // namespace sparse_matmul::internal
