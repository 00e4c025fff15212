#include "layers/model/ops/epilogue_task.h"

#include <algorithm>
#include <utility>
#include <variant>

#include "layers/model/run/rows.h"

namespace sparse_matmul::internal {

EpilogueTask::EpilogueTask(const PlacedStage& placed, int top)
    : kernels_(&placed.kernels()) {
  for (const EpilogueStep& step : placed.stage().epilogue) {
    Placed operand;
    if (step.operand != kNone) operand = placed.Input(step.operand);
    if (operand.size > 1) operand.at = operand.at + top;
    steps_.push_back({step, operand});
  }
}

size_t EpilogueTask::scratch_bytes(Extent largest) const {
  const bool sets_aside =
      std::any_of(steps_.begin(), steps_.end(),
                  [](const Step& step) { return step.what.sets_aside; });
  return sets_aside ? sizeof(float) * largest.count * largest.rows : 0;
}

void EpilogueTask::Run(const Frame& frame, int column, ptrdiff_t position,
                       float* piece, Extent extent) const {
  auto* const aside = reinterpret_cast<float*>(frame.scratch);
  const auto stride = static_cast<int>(extent.stride);
  for (const auto& [step, operand] : steps_) {
    float* const to = step.sets_aside ? aside : piece;
    const Extent written = {extent.count, extent.rows,
                            step.sets_aside ? extent.count : stride};
    if (const auto* unary = std::get_if<Unary>(step.operation)) {
      MapRows(*kernels_, *unary, piece, stride, written, to);
      continue;
    }
    BinaryOperand a = {piece, false, stride};
    BinaryOperand b;
    if (step.operand == kNone) {
      b = {aside, false, extent.count};
    } else if (column == kNone) {
      b = frame.Rows(operand);
    } else if (operand.size == 1) {
      b = {frame.InColumn(operand.at, column), true};
    } else {
      b = {frame.InColumn(operand.at, column) + position * stride, false,
           stride};
    }
    if (step.operand_is_first) std::swap(a, b);
    const BinaryFunction function = std::get<Binary>(*step.operation).function;
    CombineRows(kernels_->binary[static_cast<int>(function)], a, b, written,
                to);
  }
}

}  // namespace sparse_matmul::internal
