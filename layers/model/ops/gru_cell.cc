#include "layers/model/ops/gru_cell.h"

#include "layers/model/ops/cell_tasks.h"
#include "layers/model/ops/definition.h"

namespace sparse_matmul::internal {
namespace {

class GruCellDefinition final
    : public FieldlessDefinition<GruCell, schema::GruCell, 1> {
 public:
  const char* Name(const GruCell& /*cell*/) const override { return "gru"; }

  absl::Status Check(const GruCell& /*cell*/,
                     const NodeSizes& sizes) const override {
    const int64_t units = sizes.output();
    return sizes.Expect({3 * units, 3 * units, units}, {units});
  }

  void MakeTasks(const GruCell& /*cell*/, TaskMaker& maker) const override {
    MakeCellTasks(maker.model().cells.gru, maker);
  }

  std::vector<Placed> Reads(const GruCell& /*cell*/, const PlacedStage& placed,
                            int worker) const override {
    return CellReads(placed, worker);
  }
};

}  // namespace

const Definition<GruCell, schema::GruCell>& DefinitionOf(
    const GruCell& /*cell*/) {
  static constexpr GruCellDefinition kDefinition;
  return kDefinition;
}

}  // namespace sparse_matmul::internal
