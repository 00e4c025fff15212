#include "layers/model/plan/packed_model.h"

#include <algorithm>
#include <variant>

#include "layers/model/passes/passes.h"
#include "numerics/cpu_features.h"

namespace sparse_matmul::internal {
namespace {

// If so, its results already differ between ISAs.
bool HasFloatWeights(const Graph& graph) {
  return std::any_of(
      graph.nodes.begin(), graph.nodes.end(), [](const Node& node) {
        const auto* linear = LayerOf(node);
        return linear != nullptr && linear->matrix.row_scales.empty();
      });
}

std::optional<PackedStack> PackAnyStack(const StagedGraph& staged) {
  if (staged.stack() == nullptr) return std::nullopt;
  const ScopedFloatMode mode;
  return PackStack(*staged.stack());
}

}  // namespace

PackedModel::PackedModel(const Graph& graph, const PlanOptions& options,
                         const KernelTable& kernel_table)
    : kernels(kernel_table),
      cells(HasFloatWeights(graph) && options.float_kernels == nullptr
                ? kernels.fma_cells
                : kernels.cells),
      workers(options.workers),
      staged(StageGraph(
          graph, {/*fuse_cells_for=*/options.lone_stream ? &kernels : nullptr,
                  /*offload=*/options.gpu != nullptr,
                  /*find_stack=*/options.lone_stream &&
                      options.float_kernels == nullptr})),
      sharings(ShareStages(staged, workers, options.share_everything)),
      stack(PackAnyStack(staged)) {
  const ScopedFloatMode mode;  // Packing computes too.
  for (int s = 0; s < staged.count(); ++s) {
    if (staged.stages[s].linear == nullptr) continue;
    const int copies = sharings.stages[s].shared() ? workers : 1;
    for (int worker = 0; worker < copies; ++worker) {
      if (PartOf(s, worker).size() > 0) Pack(s, worker, options);
    }
  }
}

Range PackedModel::PartOf(int stage, int worker) const {
  if (staged.stages[stage].cell != kNone) stage = staged.stages[stage].cell;
  const Stage& whole = staged.stages[stage];
  return sharings.stages[stage].PartOf(
      worker, whole.Is<Linear>() ? whole.linear->matrix.weights.rows
                                 : staged.value_sizes[whole.outputs[0]]);
}

void PackedModel::Pack(int stage, int worker, const PlanOptions& options) {
  const Stage& whole = staged.stages[stage];
  const Range part = PartOf(stage, worker);
  const KernelTable& table =
      options.float_kernels != nullptr &&
              !IsInteger(whole.linear->matrix.weights.type)
          ? *options.float_kernels
          : kernels;
  const auto units_of = [&](const Stage& cell) {
    return staged.value_sizes[cell.outputs[0]];
  };
  const int rows = whole.linear->matrix.weights.rows;
  if (const auto* scan = std::get_if<Scan>(whole.operation)) {
    if (FusesScan(*scan, kernels)) {
      cells_.try_emplace({stage, worker}, *whole.linear, nullptr, scan->units(),
                         Range{0, scan->units()}, table);
    } else {
      products_.try_emplace({stage, worker}, *whole.linear,
                            std::vector<std::vector<Range>>{{{0, rows}}},
                            /*relu=*/false, table, PackFor::kOneColumn,
                            scan->batch);
    }
    return;
  }
  if (whole.Is<GruCell, LstmCell>()) {
    auto small = sharings.stages[stage].shared()
                     ? std::nullopt
                     : SmallCellWeights::Of(*whole.linear, whole.thin,
                                            units_of(whole), table);
    if (small.has_value()) {
      small_cells_.emplace(stage, *std::move(small));
      return;
    }
    cells_.try_emplace({stage, worker}, *whole.linear, whole.thin,
                       units_of(whole), part, table);
    return;
  }
  if (whole.offloaded) {
    const auto made =
        offloaded_.try_emplace(stage, *whole.linear, whole.relu, kernels);
    if (status_.ok()) status_ = made.first->second.Upload();
    return;
  }
  std::vector<std::vector<Range>> row_groups;
  if (whole.Is<Select>()) {
    for (int row = 0; row < rows; ++row) row_groups.push_back({{row, row + 1}});
  } else {
    const int gate =
        whole.cell == kNone ? rows : units_of(staged.stages[whole.cell]);
    row_groups.emplace_back();
    for (int top = 0; top < rows; top += gate)
      row_groups[0].push_back({top + part.begin, top + part.end});
  }
  products_.try_emplace({stage, worker}, *whole.linear, row_groups, whole.relu,
                        table, options.use, whole.linear->positions,
                        whole.reads_rounding);
}

}  // namespace sparse_matmul::internal
