// Decides which nodes of a graph are shared out among workers, and how.

#ifndef LAYERS_MODEL_SHARING_H_
#define LAYERS_MODEL_SHARING_H_

#include <vector>

#include "layers/model/graph.h"

namespace sparse_matmul::internal {

struct Sharing {
  // Worker w takes [points[w], points[w + 1]) of a product's rows or a cell's
  // units. Empty if every worker does the whole node for itself.
  std::vector<int> points;
  // For a product that feeds a shared cell, the cell's units. A worker then
  // takes its own units' rows of every gate, and nobody else needs them.
  int units = 0;

  // Whether the node's outputs are put together from all workers.
  bool pooled() const { return !points.empty() && units == 0; }

  // The non-empty ranges that `worker` takes of `size` rows or units.
  std::vector<Range> RangesOf(int worker, int size) const;
};

// The most workers that would each have enough to do.
int UsefulWorkers(const Graph& graph);

// One for each node. With `share_everything`, even products that are too small
// to gain are shared.
std::vector<Sharing> ShareNodes(const Graph& graph, int workers,
                                bool share_everything);

// For each value, the node that alone reads it, once, or else -1. Outputs and
// next states have none.
std::vector<int> SoleReaders(const Graph& graph);

}  // namespace sparse_matmul::internal

#endif  // LAYERS_MODEL_SHARING_H_
