#include "layers/model/ops/operations.h"

#include "layers/model/ops/definition.h"

namespace sparse_matmul::internal {

const char* NameOf(const Operation& operation) {
  return std::visit([](const auto& op) { return DefinitionOf(op).Name(op); },
                    operation);
}

absl::Status CheckOperation(const Operation& operation,
                            const NodeSizes& sizes) {
  return std::visit(
      [&](const auto& op) { return DefinitionOf(op).Check(op, sizes); },
      operation);
}

void MakeTasks(const Operation& operation, TaskMaker& maker) {
  std::visit([&](const auto& op) { DefinitionOf(op).MakeTasks(op, maker); },
             operation);
}

std::vector<Placed> ReadsOf(const Operation& operation,
                            const PlacedStage& placed, int worker) {
  return std::visit(
      [&](const auto& op) {
        return DefinitionOf(op).Reads(op, placed, worker);
      },
      operation);
}

}  // namespace sparse_matmul::internal
