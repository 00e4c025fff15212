// What an operation is given to make a stage's tasks.

#ifndef LAYERS_MODEL_PLAN_TASK_MAKER_H_
#define LAYERS_MODEL_PLAN_TASK_MAKER_H_

#include <cstddef>
#include <utility>
#include <vector>

#include "layers/model/plan/packed_model.h"
#include "layers/model/plan/value_store.h"
#include "layers/model/run/task.h"

namespace sparse_matmul::internal {

struct StageTasks {
  std::vector<Task> by_worker;  // Empty for one that has nothing to do.
  bool all_columns = false;     // Or only the first of a frame.
  bool in_order = false;  // Each column is finished before the next is read.
  size_t scratch_bytes = 0;
};

// A stage whose inputs have their places.
class PlacedStage {
 public:
  PlacedStage(const PackedModel& model, int number, const ValueStore& store)
      : model_(model), number_(number), store_(store) {}

  const PackedModel& model() const { return model_; }
  const KernelTable& kernels() const { return model_.kernels; }
  int number() const { return number_; }
  const Stage& stage() const { return model_.staged.stages[number_]; }

  Placed Input(size_t i) const { return store_[stage().inputs[i]]; }
  std::vector<Placed> Inputs() const;
  // Once it has its place.
  Placed Output(size_t i) const { return store_[stage().outputs[i]]; }
  // Of the first output.
  int OutputSize() const { return store_[stage().outputs[0]].size; }

 private:
  const PackedModel& model_;
  int number_;
  const ValueStore& store_;
};

// Places a stage's outputs, and collects a task for each worker.
class TaskMaker : public PlacedStage {
 public:
  TaskMaker(const PackedModel& model, int number, ValueStore& store);

  // Each output is placed by one of these three.
  Location Allocate(size_t output = 0);
  // For a stage that is never shared. If its inputs are constant, so is the
  // output, and the task is run just once.
  Placed AllocateWhole();
  // Makes the output a part of an input, which takes no task.
  void Alias(size_t input, size_t offset);

  int most_columns() const { return store_.most_columns(); }

  void NeedScratch(size_t bytes);
  // The tasks do every column of their frame, and not only the first.
  void TakeAllColumns() { tasks_.all_columns = true; }
  void TakeColumnsInOrder() { tasks_.all_columns = tasks_.in_order = true; }

  // Gives the task `make(worker, part)` to each worker that has a part.
  template <typename Function>
  void ForEachPart(Function make) {
    for (int worker = 0; worker < model().workers; ++worker) {
      const Range part = model().PartOf(number(), worker);
      if (part.size() > 0) tasks_.by_worker[worker] = make(worker, part);
    }
  }
  void GiveToAll(const Task& task);

  StageTasks Finish() && { return std::move(tasks_); }

 private:
  ValueStore& store_;
  StageTasks tasks_;
};

}  // namespace sparse_matmul::internal

#endif  // LAYERS_MODEL_PLAN_TASK_MAKER_H_
