#include "layers/model/packed_model.h"

#include <algorithm>
#include <cmath>
#include <variant>

#include "numerics/cpu_features.h"

namespace sparse_matmul::internal {
namespace {

// If so, its results already differ between ISAs.
bool HasFloatWeights(const Graph& graph) {
  return std::any_of(
      graph.nodes.begin(), graph.nodes.end(), [](const Node& node) {
        const auto* linear = std::get_if<Linear>(&node.operation);
        return linear != nullptr && linear->matrix.row_scales.empty();
      });
}

// Whether no row reads more than half of the inputs, as if block-diagonal.
bool IsLocal(const BlockCsr& matrix) {
  constexpr int kLeastColumns = 32;
  for (int r = 0; r < matrix.block_rows(); ++r) {
    const int begin = matrix.row_starts[r];
    const int end = matrix.row_starts[r + 1];
    if (begin == end) continue;
    const int blocks =
        matrix.block_cols[end - 1] - matrix.block_cols[begin] + 1;
    if (2 * blocks * matrix.block.width > matrix.cols) return false;
  }
  return matrix.cols >= kLeastColumns;
}

// Whether `value` is the output of a cell, now or a step ago, that keeps it in
// [-1, 1].
bool IsBounded(const StagedGraph& staged, int value) {
  const auto starts_bounded = [&](int state) {
    const std::vector<float>& initial = staged.graph.states[state].initial;
    return std::all_of(initial.begin(), initial.end(),
                       [](float x) { return std::abs(x) <= 1; });
  };
  if (const int state = staged.states[value]; state != kNone) {
    if (!starts_bounded(state)) return false;
    value = staged.graph.states[state].next;
  }
  if (staged.writers[value] == kNone) return false;
  const Stage& cell = staged.stages[staged.writers[value]];
  if (cell.Is<LstmCell>()) return value == cell.outputs[0];
  if (!cell.Is<GruCell>()) return false;
  const int state = staged.states[cell.inputs[2]];
  return state != kNone && staged.graph.states[state].next == value &&
         starts_bounded(state);
}

}  // namespace

PackedModel::PackedModel(const Graph& graph, const PlanOptions& options,
                         const KernelTable& kernel_table)
    : kernels(kernel_table),
      cells(HasFloatWeights(graph) ? kernels.fma_cells : kernels.cells),
      workers(options.workers),
      staged(graph, options.fuse_cells),
      sharings(ShareStages(staged, workers, options.share_everything)) {
  const ScopedFloatMode mode;  // Packing computes too.
  for (int s = 0; s < staged.count(); ++s) {
    const Stage& stage = staged.stages[s];
    if (stage.linear == nullptr) continue;
    // The peak of a vector needs all of it, and so every peer. Only where that
    // could be avoided is a fixed scale worth its lower precision.
    const BlockCsr& matrix = stage.linear->matrix.weights;
    const int input = stage.inputs[stage.Is<GruCell, LstmCell>() ? 1 : 0];
    const bool unit_peak = matrix.type == ElementType::kFixed16 &&
                           IsLocal(matrix) && IsBounded(staged, input);
    const int copies = sharings.stages[s].shared() ? workers : 1;
    for (int worker = 0; worker < copies; ++worker) {
      if (PartOf(s, worker).size() > 0) Pack(s, worker, unit_peak);
    }
  }
}

Range PackedModel::PartOf(int stage, int worker) const {
  if (staged.stages[stage].cell != kNone) stage = staged.stages[stage].cell;
  const Stage& whole = staged.stages[stage];
  return sharings.stages[stage].PartOf(
      worker, whole.Is<Linear>() ? whole.linear->matrix.weights.rows
                                 : staged.graph.value_sizes[whole.outputs[0]]);
}

void PackedModel::Pack(int stage, int worker, bool unit_peak) {
  const Stage& whole = staged.stages[stage];
  const Range part = PartOf(stage, worker);
  const auto units_of = [&](const Stage& cell) {
    return staged.graph.value_sizes[cell.outputs[0]];
  };
  if (whole.Is<GruCell, LstmCell>()) {
    cells_.try_emplace({stage, worker}, *whole.linear, whole.thin,
                       units_of(whole), part, unit_peak, kernels);
    return;
  }
  const int rows = whole.linear->matrix.weights.rows;
  std::vector<std::vector<Range>> bands;
  if (whole.Is<Select>()) {
    for (int row = 0; row < rows; ++row) bands.push_back({{row, row + 1}});
  } else {
    const int gate =
        whole.cell == kNone ? rows : units_of(staged.stages[whole.cell]);
    bands.emplace_back();
    for (int top = 0; top < rows; top += gate)
      bands[0].push_back({top + part.begin, top + part.end});
  }
  products_.try_emplace({stage, worker}, *whole.linear, bands, whole.activation,
                        unit_peak, kernels);
}

}  // namespace sparse_matmul::internal
