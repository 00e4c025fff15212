// What a plan does to a graph's stages when a model is loaded. A pass merges
// stages that are faster as one, and changes no bit of an integer model.

#ifndef LAYERS_MODEL_PASSES_PASSES_H_
#define LAYERS_MODEL_PASSES_PASSES_H_

#include "layers/model/graph/graph.h"
#include "layers/model/plan/stages.h"
#include "numerics/kernels/kernel_table.h"

namespace sparse_matmul::internal {

struct PassOptions {
  const KernelTable* fuse_cells_for = nullptr;  // With none, no cell is fused.
  bool offload = false;
  bool find_stack = true;
};

// `graph`, which must be valid and outlive the result, after every pass.
StagedGraph StageGraph(const Graph& graph, const PassOptions& options);

// The passes, each in the file of its name. Stage says what they make.
void FindStack(StagedGraph& staged);
void FindHistories(StagedGraph& staged);
void OffloadProducts(StagedGraph& staged);
void FuseSelections(StagedGraph& staged);
void FuseCellSums(StagedGraph& staged);
void FuseEpilogues(StagedGraph& staged);
void FuseCellProducts(StagedGraph& staged, const KernelTable& kernels);
void FindViews(StagedGraph& staged);
void ShareWindows(StagedGraph& staged);
void ShareRoundedInputs(StagedGraph& staged);
void TieProductsToCells(StagedGraph& staged);

}  // namespace sparse_matmul::internal

#endif  // LAYERS_MODEL_PASSES_PASSES_H_
