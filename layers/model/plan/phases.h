// Orders the stages of a graph for running several steps at once.

#ifndef LAYERS_MODEL_PLAN_PHASES_H_
#define LAYERS_MODEL_PLAN_PHASES_H_

#include <vector>

#include "layers/model/plan/stages.h"

namespace sparse_matmul::internal {

struct Phase {
  // Whether the stages must finish one step before they start the next. If not,
  // each can do all the steps at once.
  bool recurrent = false;
  std::vector<int> stages;
  std::vector<int> states;  // Those whose next values it ends by storing.
};

// Every stage and state is in one phase, and a recurrent one holds only stages
// that lie between its states and their next values. A phase reads no state
// that a later one stores.
std::vector<Phase> PhasesOverTime(const StagedGraph& staged);

// For a single step, which needs no more.
Phase WholeStep(const StagedGraph& staged);

}  // namespace sparse_matmul::internal

#endif  // LAYERS_MODEL_PLAN_PHASES_H_
