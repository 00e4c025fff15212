#include "layers/model/ops/cell_tasks.h"

#include "threading/prefetch.h"

namespace sparse_matmul::internal {
namespace {

// Some units of a cell. Each location is that of the first of them.
struct CellTask {
  struct Terms {
    Location at;
    int stride = 0;  // From one gate to the next, or zero if there are none.
  };

  CellKernel kernel = nullptr;
  int units = 0;
  Terms x;
  Terms h;
  Terms addend;
  Location state;
  Location hidden;
  Location new_cell;

  // If set, it runs in place of `kernel`. Terms that it computes itself are
  // none, and are located at the input of their product.
  const PackedCell* fused = nullptr;

  void operator()(const Frame& frame) const;
};

void CellTask::operator()(const Frame& frame) const {
  for (int column = 0; column < frame.columns; ++column) {
    const auto find = [&](Location at) { return frame.InColumn(at, column); };
    const auto terms = [&](Terms t) {
      return GateTerms{t.stride > 0 ? find(t.at) : nullptr, t.stride};
    };
    const CellOperands operands{units,         terms(x),    terms(h),
                                terms(addend), find(state), find(hidden),
                                find(new_cell)};
    if (hidden.space == Space::kShared)
      PrefetchToWrite(operands.hidden, units * sizeof(float));
    if (fused == nullptr) {
      kernel(operands);
    } else {
      fused->Run(operands, find(h.at), find(x.at), frame.scratch, frame.sweep);
    }
  }
}

// Whether input `i` of a cell is that of a product, and not its terms.
bool IsAbsorbed(const Stage& cell, size_t i) {
  return (i == 0 && cell.thin != nullptr) || (i == 1 && cell.linear != nullptr);
}

CellTask::Terms TermsOf(const PlacedStage& placed, size_t i, Range part) {
  const Stage& cell = placed.stage();
  if (i >= cell.inputs.size()) return {};
  const Location at = placed.Input(i).at;
  if (IsAbsorbed(cell, i)) return {at, 0};
  if (placed.model().staged.IsProductOf(cell.inputs[i], placed.number()))
    return {at, part.size()};
  return {at + part.begin, placed.OutputSize()};
}

Task SmallCellTask(const SmallCellWeights& weights, const PlacedStage& placed) {
  const Stage& cell = placed.stage();
  return [&weights, thin = cell.thin != nullptr, inputs = placed.Inputs(),
          hidden = placed.Output(0).at,
          new_cell =
              placed.Output(cell.outputs.size() - 1).at](const Frame& frame) {
    const auto input = [&](size_t i) {
      return frame.Steps<const float>(inputs[i].at);
    };
    SmallCellOperands operands;
    operands.steps = frame.columns;
    (thin ? operands.thin_inputs : operands.terms[0]) = input(0);
    operands.input = input(1);
    operands.state = input(2);
    if (inputs.size() > 3) operands.terms[1] = input(3);
    operands.hidden = frame.Steps<float>(hidden);
    operands.new_cell = frame.Steps<float>(new_cell);
    weights.Run(operands);
  };
}

}  // namespace

void MakeCellTasks(CellKernel kernel, TaskMaker& maker) {
  const Location hidden = maker.Allocate();
  const Location new_cell =
      maker.stage().outputs.size() > 1 ? maker.Allocate(1) : hidden;
  if (const auto* weights = maker.model().SmallCell(maker.number())) {
    maker.TakeColumnsInOrder();
    return maker.GiveToAll(SmallCellTask(*weights, maker));
  }
  maker.TakeAllColumns();
  maker.ForEachPart([&](int worker, Range part) {
    CellTask task{kernel,
                  part.size(),
                  TermsOf(maker, 0, part),
                  TermsOf(maker, 1, part),
                  TermsOf(maker, 3, part),
                  maker.Input(2).at + part.begin,
                  hidden + part.begin,
                  new_cell + part.begin};
    if (maker.stage().linear != nullptr) {
      task.fused = &maker.model().Cell(maker.number(), worker);
      maker.NeedScratch(task.fused->scratch_bytes());
    }
    return task;
  });
}

std::vector<Placed> CellReads(const PlacedStage& placed, int worker) {
  const Range part = placed.model().PartOf(placed.number(), worker);
  std::vector<Placed> reads;
  for (size_t i = 0; i < placed.stage().inputs.size(); ++i) {
    const Placed input = placed.Input(i);
    if (!IsAbsorbed(placed.stage(), i)) {
      for (int top = 0; top < input.size; top += placed.OutputSize())
        reads.push_back(input.Part({top + part.begin, top + part.end}));
    } else if (i == 1 && placed.model().SmallCell(placed.number()) == nullptr) {
      reads.push_back(
          input.Part(placed.model().Cell(placed.number(), worker).columns()));
    } else {
      reads.push_back(input);
    }
  }
  return reads;
}

}  // namespace sparse_matmul::internal
