#include "layers/model/plan/task_maker.h"

#include <algorithm>

namespace sparse_matmul::internal {

std::vector<Placed> PlacedStage::Inputs() const {
  std::vector<Placed> inputs;
  for (const int value : stage().inputs) inputs.push_back(store_[value]);
  return inputs;
}

TaskMaker::TaskMaker(const PackedModel& model, int number, ValueStore& store)
    : PlacedStage(model, number, store),
      store_(store),
      tasks_{std::vector<Task>(model.workers)} {}

Location TaskMaker::Allocate(size_t output) {
  const bool pooled =
      model().sharings.stages[number()].shared() && stage().cell == kNone;
  return store_.Allocate(stage().outputs[output],
                         pooled ? Space::kShared : Space::kPrivate);
}

Placed TaskMaker::AllocateWhole() {
  const bool constant = std::all_of(
      stage().inputs.begin(), stage().inputs.end(),
      [&](int value) { return store_[value].at.space == Space::kConstant; });
  return {store_.Allocate(stage().outputs[0],
                          constant ? Space::kConstant : Space::kPrivate),
          OutputSize()};
}

void TaskMaker::Alias(size_t input, size_t offset) {
  store_.Alias(stage().outputs[0], stage().inputs[input], offset);
}

void TaskMaker::NeedScratch(size_t bytes) {
  tasks_.scratch_bytes = std::max(tasks_.scratch_bytes, bytes);
}

void TaskMaker::GiveToAll(const Task& task) {
  ForEachPart([&](int /*worker*/, Range /*part*/) { return task; });
}

}  // namespace sparse_matmul::internal
