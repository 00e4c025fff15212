// Decides which worker does what of each stage.

#ifndef LAYERS_MODEL_PLAN_SHARING_H_
#define LAYERS_MODEL_PLAN_SHARING_H_

#include <vector>

#include "layers/model/plan/stages.h"

namespace sparse_matmul::internal {

struct Sharing {
  // Worker w takes [points[w], points[w + 1]) of a product's rows, or of the
  // units of a cell and its products, or of a Scan's sequences. Empty if the
  // stage is not shared out.
  std::vector<int> points;
  // In that case, the workers that each do all of it for themselves.
  std::vector<bool> workers;

  bool shared() const { return !points.empty(); }

  // What `worker` takes of `size` rows or units. It may be empty.
  Range PartOf(int worker, int size) const {
    if (shared()) return {points[worker], points[worker + 1]};
    return {0, workers[worker] ? size : 0};
  }
};

struct Sharings {
  std::vector<Sharing> stages;
  // A shared one is the output of a shared stage, or is all worker 0's.
  std::vector<Sharing> states;
};

// The most workers that would each have enough to do.
int UsefulWorkers(const Graph& graph, bool offload = false);

// Worker 0 does all that is not shared out, and another worker only what it
// needs for its parts of the rest. With `share_everything`, even products that
// are too small to gain are shared.
Sharings ShareStages(const StagedGraph& staged, int workers,
                     bool share_everything);

}  // namespace sparse_matmul::internal

#endif  // LAYERS_MODEL_PLAN_SHARING_H_
