#include "layers/model/packed_model.h"

#include <algorithm>
#include <cmath>
#include <variant>

#include "layers/tiling.h"
#include "numerics/cpu_features.h"

namespace sparse_matmul::internal {
namespace {

// Up to this many, the terms of a whole cell fit the level 1 cache. Scattered
// blocks always get bands this wide, because they are sorted within a band.
constexpr int kUnitsInWideBand = 512;

// If so, its results already differ between ISAs.
bool HasFloatWeights(const Graph& graph) {
  return std::any_of(
      graph.nodes.begin(), graph.nodes.end(), [](const Node& node) {
        const auto* linear = std::get_if<Linear>(&node.operation);
        return linear != nullptr && linear->matrix.row_scales.empty();
      });
}

// The number of blocks from the first of a block row to its last.
int Span(const BlockCsr& matrix, int block_row) {
  const int begin = matrix.row_starts[block_row];
  const int end = matrix.row_starts[block_row + 1];
  return begin == end
             ? 0
             : matrix.block_cols[end - 1] - matrix.block_cols[begin] + 1;
}

bool IsMostlyPanels(const BlockCsr& matrix) {
  size_t spans = 0;
  for (int r = 0; r < matrix.block_rows(); ++r) spans += Span(matrix, r);
  return 4 * matrix.block_cols.size() >= 3 * spans;
}

// Whether no row reads more than half of the inputs, as if block-diagonal.
bool IsLocal(const BlockCsr& matrix) {
  constexpr int kLeastColumns = 32;
  for (int r = 0; r < matrix.block_rows(); ++r) {
    if (2 * Span(matrix, r) * matrix.block.width > matrix.cols) return false;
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
      cells(HasFloatWeights(graph) ? kernels.fused_cells : kernels.cells),
      workers(options.workers),
      staged(graph),
      sharings(ShareStages(staged, workers, options.share_everything)) {
  const ScopedFloatMode mode;  // Packing computes too.
  for (int s = 0; s < staged.count(); ++s) {
    const Stage& stage = staged.stages[s];
    if (stage.linear == nullptr) continue;
    // The peak of a vector needs all of it, and so every peer. Only where that
    // could be avoided is a fixed scale worth its lower precision.
    const BlockCsr& matrix = stage.linear->matrix.weights;
    const bool unit_peak = matrix.type == ElementType::kFixed16 &&
                           IsLocal(matrix) &&
                           IsBounded(staged, stage.inputs[0]);
    // Workers that each do the whole product read one copy of its weights.
    const int copies = sharings.stages[s].shared() ? workers : 1;
    for (int worker = 0; worker < copies; ++worker) {
      if (PartOf(s, worker).size() == 0) continue;
      weights_.try_emplace({s, worker}, *stage.linear, RowsOfBands(s, worker),
                           stage.activation, unit_peak, kernels);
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

std::vector<Range> PackedModel::BandsOf(int cell, int worker) const {
  const Range part = PartOf(cell, worker);
  const std::vector<int> products = staged.ProductsOf(cell);
  const auto matrix_of = [&](int product) -> const BlockCsr& {
    return staged.stages[product].linear->matrix.weights;
  };
  const bool panels = std::all_of(products.begin(), products.end(), [&](int s) {
    return IsMostlyPanels(matrix_of(s));
  });
  const bool local = std::any_of(products.begin(), products.end(),
                                 [&](int s) { return IsLocal(matrix_of(s)); });
  if (!local && part.size() <= kUnitsInWideBand) return {part};
  const int width = panels ? kTallestTile : kUnitsInWideBand;
  std::vector<Range> bands;
  for (int begin = part.begin; begin < part.end; begin = bands.back().end)
    bands.push_back({begin, std::min((begin / width + 1) * width, part.end)});
  return bands;
}

const PackedLinear& PackedModel::Weights(int stage, int worker) const {
  return weights_.at({stage, sharings.stages[stage].shared() ? worker : 0});
}

std::vector<std::vector<Range>> PackedModel::RowsOfBands(int stage,
                                                         int worker) const {
  const Stage& product = staged.stages[stage];
  const int rows = product.linear->matrix.weights.rows;
  std::vector<std::vector<Range>> bands;
  if (product.Is<Select>()) {
    for (int row = 0; row < rows; ++row) bands.push_back({{row, row + 1}});
  } else if (product.cell == kNone) {
    bands.push_back({PartOf(stage, worker)});
  } else {
    const int units =
        staged.graph.value_sizes[staged.stages[product.cell].outputs[0]];
    for (const auto [begin, end] : BandsOf(product.cell, worker)) {
      std::vector<Range>& gates = bands.emplace_back();
      for (int top = 0; top < rows; top += units)
        gates.push_back({top + begin, top + end});
    }
  }
  return bands;
}

}  // namespace sparse_matmul::internal
