#include "layers/model/stage_tasks.h"

#include <algorithm>
#include <memory>
#include <utility>
#include <variant>

#include "layers/model/gather_task.h"
#include "layers/model/product_tasks.h"

namespace sparse_matmul::internal {
namespace {

bool IsProductOf(const StagedGraph& staged, int value, int cell) {
  const int writer = staged.writers[value];
  return writer != kNone && staged.stages[writer].cell == cell;
}

class TaskMaker {
 public:
  TaskMaker(const PackedModel& model, int stage, const std::vector<int>& fused,
            ValueStore& store)
      : model_(model),
        kernels_(model.kernels),
        number_(stage),
        stage_(model.staged.stages[stage]),
        fused_(fused),
        store_(store),
        tasks_{std::vector<Task>(model.workers)} {}

  StageTasks Make() && {
    std::visit([this](const auto& operation) { Make(operation); },
               *stage_.operation);
    return std::move(tasks_);
  }

 private:
  Placed Input(size_t i) const { return store_[stage_.inputs[i]]; }
  int OutputSize() const { return store_[stage_.outputs[0]].size; }

  Location Allocate(int value) {
    const bool pooled =
        model_.sharings.stages[number_].shared() && stage_.cell == kNone;
    return store_.Allocate(value, pooled ? Space::kShared : Space::kPrivate);
  }

  // Calls `make(worker, part)` for each worker that has a part.
  template <typename Function>
  void ForEachPart(Function make) {
    for (int worker = 0; worker < model_.workers; ++worker) {
      const Range part = model_.PartOf(number_, worker);
      if (part.size() > 0) tasks_.by_worker[worker] = make(worker, part);
    }
  }

  void GiveToAll(const Task& task) {
    ForEachPart([&](int /*worker*/, Range /*part*/) { return task; });
  }

  // For a stage that is never shared, and is folded if its inputs are constant.
  Placed AllocateWhole() {
    const bool constant = std::all_of(
        stage_.inputs.begin(), stage_.inputs.end(),
        [&](int value) { return store_[value].at.space == Space::kConstant; });
    store_.Allocate(stage_.outputs[0],
                    constant ? Space::kConstant : Space::kPrivate);
    return store_[stage_.outputs[0]];
  }

  void NeedScratch(size_t bytes) {
    tasks_.scratch_bytes = std::max(tasks_.scratch_bytes, bytes);
  }

  void Make(const Linear& linear) {
    const Location output = Allocate(stage_.outputs[0]);
    const int rows_in_part =
        stage_.cell == kNone
            ? 1
            : linear.matrix.weights.rows /
                  store_[model_.staged.stages[stage_.cell].outputs[0]].size;
    tasks_.all_columns = true;
    ForEachPart([&](int worker, Range part) {
      const PackedLinear& weights = model_.Weights(number_, worker);
      NeedScratch(weights.scratch_bytes());
      return LinearTask{
          &weights, Input(0).at,
          output + static_cast<size_t>(rows_in_part) * part.begin};
    });
  }

  void Make(const Constant& constant) {
    GiveToAll([&constant, out = AllocateWhole()](const Frame& frame) {
      std::copy_n(constant.values.data(), out.size, frame[out.at]);
    });
  }

  void Make(const Gather& gather) {
    std::vector<int64_t> starts = {0};
    for (const int value : stage_.inputs)
      starts.push_back(starts.back() + store_[value].size);
    const auto input_of = [&](int32_t index) {
      return std::upper_bound(starts.begin(), starts.end(), index) -
             starts.begin() - 1;
    };
    std::vector<Location> sources;
    sources.reserve(gather.indices.size());
    for (const int32_t index : gather.indices) {
      const ptrdiff_t i = input_of(index);
      sources.push_back(i < 0 ? ValueStore::kZero
                              : Input(i).at + (index - starts[i]));
    }
    // A slice of one input needs no copy.
    const auto [low, high] =
        std::minmax_element(gather.indices.begin(), gather.indices.end());
    if (const ptrdiff_t i = input_of(*low);
        i >= 0 && i == input_of(*high) &&
        RunLength(sources, 1) == sources.size()) {
      return store_.Alias(stage_.outputs[0], stage_.inputs[i],
                          *low - starts[i]);
    }
    GiveToAll(
        [task = std::make_shared<GatherTask>(sources, AllocateWhole().at)](
            const Frame& frame) { task->Run(frame); });
  }

  void Make(Unary unary) {
    const UnaryKernel kernel = kernels_.unary[static_cast<int>(unary.function)];
    GiveToAll([kernel, unary, in = Input(0).at,
               out = AllocateWhole()](const Frame& frame) {
      kernel(frame[in], out.size, unary.alpha, unary.beta, frame[out.at]);
    });
  }

  void Make(Binary binary) {
    const BinaryKernel kernel =
        kernels_.binary[static_cast<int>(binary.function)];
    GiveToAll([kernel, a = Input(0), b = Input(1),
               out = AllocateWhole()](const Frame& frame) {
      kernel({frame[a.at], a.size == 1}, {frame[b.at], b.size == 1}, out.size,
             frame[out.at]);
    });
  }

  void Make(Reduce reduce) {
    const ReduceKernel kernel =
        kernels_.reduce[static_cast<int>(reduce.function)];
    const int run = Input(0).size / OutputSize();
    GiveToAll([kernel, run, in = Input(0).at,
               out = AllocateWhole()](const Frame& frame) {
      kernel(frame[in], run, out.size, frame[out.at]);
    });
  }

  void Make(Sample /*sample*/) {
    const int count = OutputSize();
    const int run = Input(0).size / count;
    const Location scratch = store_.Reserve(Space::kPrivate, Input(0).size);
    GiveToAll([count, run, scratch, kernel = kernels_.sample,
               logits = Input(0).at, uniforms = Input(1).at,
               out = Allocate(stage_.outputs[0])](const Frame& frame) {
      kernel(frame[logits], frame[uniforms], run, count, frame[scratch],
             frame[out]);
    });
  }

  void Make(Select /*select*/) {
    const Placed output = {Allocate(stage_.outputs[0]), OutputSize()};
    SelectTask task{nullptr, Input(0).at, Input(1).at, output,
                    Input(0).size / output.size};
    if (stage_.linear != nullptr) {
      task.weights = &model_.Weights(number_, 0);
      task.run = task.weights->bands() / output.size;
      NeedScratch(task.weights->scratch_bytes());
    }
    tasks_.all_columns = true;
    GiveToAll(task);
  }

  void Make(GruCell /*cell*/) { MakeCell(model_.cells.gru); }
  void Make(LstmCell /*cell*/) { MakeCell(model_.cells.lstm); }

  void MakeCell(CellKernel kernel) {
    for (const int product : fused_)
      store_.Allocate(model_.staged.stages[product].outputs[0],
                      Space::kPrivate);
    for (const int value : stage_.outputs) Allocate(value);
    tasks_.all_columns = true;
    ForEachPart([&](int worker, Range /*part*/) {
      CellTask task{kernel,
                    Input(0).size / OutputSize(),
                    OutputSize(),
                    model_.BandsOf(number_, worker),
                    Terms(stage_.inputs[0], worker),
                    Terms(stage_.inputs[1], worker),
                    std::nullopt,
                    Input(2).at,
                    store_[stage_.outputs.front()].at,
                    store_[stage_.outputs.back()].at};
      if (stage_.inputs.size() > 3) task.addend = Input(3).at;
      size_t bytes = 0;
      for (const int product : fused_)
        bytes += model_.Weights(product, worker).scratch_bytes();
      NeedScratch(bytes);
      return task;
    });
  }

  CellTask::Terms Terms(int value, int worker) const {
    using Layout = CellTask::Terms::Layout;
    const Location at = store_[value].at;
    if (!IsProductOf(model_.staged, value, number_))
      return {Layout::kByGate, at, nullptr, {}};
    const int product = model_.staged.writers[value];
    if (std::count(fused_.begin(), fused_.end(), product) == 0)
      return {Layout::kByBand, at, nullptr, {}};
    return {Layout::kOneBand, at, &model_.Weights(product, worker),
            store_[model_.staged.stages[product].inputs[0]].at};
  }

  const PackedModel& model_;
  const KernelTable& kernels_;
  const int number_;
  const Stage& stage_;
  const std::vector<int>& fused_;
  ValueStore& store_;
  StageTasks tasks_;
};

}  // namespace

StageTasks MakeStageTasks(const PackedModel& model, int stage,
                          const std::vector<int>& fused, ValueStore& store) {
  return TaskMaker(model, stage, fused, store).Make();
}

void AppendReads(const PackedModel& model, int stage, int worker,
                 const ValueStore& store, std::vector<Placed>& reads) {
  const Range part = model.PartOf(stage, worker);
  if (part.size() == 0) return;
  const Stage& reader = model.staged.stages[stage];
  for (const int value : reader.inputs) {
    const Placed input = store[value];
    if (reader.Is<GruCell, LstmCell>()) {
      if (IsProductOf(model.staged, value, stage)) continue;
      const int units = store[reader.outputs[0]].size;
      for (int top = 0; top < input.size; top += units)
        reads.push_back(input.Part({top + part.begin, top + part.end}));
    } else if (reader.Is<Linear>() && reader.linear->positions == 1) {
      reads.push_back(input.Part(model.Weights(stage, worker).columns()));
    } else {
      reads.push_back(input);
    }
  }
}

}  // namespace sparse_matmul::internal
