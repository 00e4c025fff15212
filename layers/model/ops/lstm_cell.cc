#include "layers/model/ops/lstm_cell.h"

#include "layers/model/ops/cell_tasks.h"
#include "layers/model/ops/definition.h"

namespace sparse_matmul::internal {
namespace {

class LstmCellDefinition final
    : public FieldlessDefinition<LstmCell, schema::LstmCell, 1> {
 public:
  const char* Name(const LstmCell& /*cell*/) const override { return "lstm"; }

  absl::Status Check(const LstmCell& /*cell*/,
                     const NodeSizes& sizes) const override {
    const int64_t units = sizes.output();
    return sizes.Expect({4 * units, 4 * units, units}, {units, units});
  }

  void MakeTasks(const LstmCell& /*cell*/, TaskMaker& maker) const override {
    MakeCellTasks(maker.model().cells.lstm, maker);
  }

  std::vector<Placed> Reads(const LstmCell& /*cell*/, const PlacedStage& placed,
                            int worker) const override {
    return CellReads(placed, worker);
  }
};

}  // namespace

const Definition<LstmCell, schema::LstmCell>& DefinitionOf(
    const LstmCell& /*cell*/) {
  static constexpr LstmCellDefinition kDefinition;
  return kDefinition;
}

}  // namespace sparse_matmul::internal
