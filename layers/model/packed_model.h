// A graph's stages, shared out among workers, with each worker's weights.

#ifndef LAYERS_MODEL_PACKED_MODEL_H_
#define LAYERS_MODEL_PACKED_MODEL_H_

#include <map>
#include <utility>
#include <vector>

#include "layers/model/graph.h"
#include "layers/model/packed_linear.h"
#include "layers/model/sharing.h"
#include "layers/model/stages.h"
#include "numerics/kernels/kernel_table.h"

namespace sparse_matmul::internal {

struct PlanOptions {
  int workers = 1;
  // Shares out even the products that are too small to gain.
  bool share_everything = false;
};

class PackedModel {
 public:
  // `graph` must be valid, and outlive this.
  PackedModel(const Graph& graph, const PlanOptions& options,
              const KernelTable& kernel_table);
  PackedModel(const PackedModel&) = delete;
  PackedModel& operator=(const PackedModel&) = delete;

  // The rows or units that `worker` takes of `stage`. It may be empty.
  Range PartOf(int stage, int worker) const;

  // The same for a cell, cut into bands whose terms fit the level 1 cache.
  std::vector<Range> BandsOf(int cell, int worker) const;

  // For a stage with a Linear, of which the worker takes something. Its bands
  // are the worker's rows, or every gate of each of a cell's bands, or for a
  // Select each row alone.
  const PackedLinear& Weights(int stage, int worker) const;

  const KernelTable& kernels;
  const CellKernels cells;
  const int workers;
  const StagedGraph staged;
  const Sharings sharings;

 private:
  std::vector<std::vector<Range>> RowsOfBands(int stage, int worker) const;

  std::map<std::pair<int, int>, PackedLinear> weights_;  // By stage and worker.
};

}  // namespace sparse_matmul::internal

#endif  // LAYERS_MODEL_PACKED_MODEL_H_
