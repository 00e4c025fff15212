#include "layers/model/plan/stage_tasks.h"

#include <algorithm>
#include <memory>
#include <utility>
#include <variant>

#include "layers/model/gather_task.h"
#include "layers/model/run/product_tasks.h"

namespace sparse_matmul::internal {
namespace {

// Whether input `i` of a cell is that of a product, and not its terms.
bool IsAbsorbed(const Stage& cell, size_t i) {
  return (i == 0 && cell.thin != nullptr) || (i == 1 && cell.linear != nullptr);
}

// Which input each index of a Gather picks from, and where.
class GatherSources {
 public:
  struct Source {
    int value;
    size_t offset;
  };

  GatherSources(const Stage& stage, const ValueStore& store) : stage_(stage) {
    for (const int value : stage.inputs)
      starts_.push_back(starts_.back() + store[value].size);
  }

  // `index` is not Gather::kZero.
  Source Find(int32_t index) const {
    const auto start =
        std::upper_bound(starts_.begin(), starts_.end(), index) - 1;
    return {stage_.inputs[start - starts_.begin()],
            static_cast<size_t>(index - *start)};
  }

  // Whether the output is a slice of one input, which needs no copy.
  bool IsSlice() const {
    const std::vector<int32_t>& indices =
        std::get<Gather>(*stage_.operation).indices;
    const auto gap =
        std::adjacent_find(indices.begin(), indices.end(),
                           [](int64_t a, int64_t b) { return b != a + 1; });
    return gap == indices.end() && indices.front() != Gather::kZero &&
           Find(indices.back()).offset >= indices.size() - 1;
  }

 private:
  const Stage& stage_;
  std::vector<int64_t> starts_ = {0};
};

class TaskMaker {
 public:
  TaskMaker(const PackedModel& model, int stage, ValueStore& store)
      : model_(model),
        kernels_(model.kernels),
        number_(stage),
        stage_(model.staged.stages[stage]),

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

  void Make(const Linear& /*linear*/) {
    const Location output = Allocate(stage_.outputs[0]);
    tasks_.all_columns = true;
    if (stage_.offloaded) {
      const OffloadedLinear& weights = model_.Offloaded(number_);
      NeedScratch(weights.scratch_bytes());
      return GiveToAll(OffloadedTask{&weights, number_, Input(0).at, output});
    }
    ForEachPart([&](int worker, Range part) {
      const PackedLinear& weights = model_.Weights(number_, worker);
      NeedScratch(weights.scratch_bytes());
      // A cell's terms are private, and a worker keeps just its own.
      return LinearTask{&weights, Input(0).at,
                        stage_.cell == kNone ? output + part.begin : output};
    });
  }

  void Make(const Constant& constant) {
    GiveToAll([&constant, out = AllocateWhole()](const Frame& frame) {
      std::copy_n(constant.values.data(), out.size, frame[out.at]);
    });
  }

  void Make(const Gather& gather) {
    const GatherSources inputs(stage_, store_);
    if (inputs.IsSlice()) {
      const auto [value, offset] = inputs.Find(gather.indices.front());
      return store_.Alias(stage_.outputs[0], value, offset);
    }
    std::vector<Location> sources(gather.indices.size(), ValueStore::kZero);
    for (size_t i = 0; i < sources.size(); ++i) {
      if (gather.indices[i] == Gather::kZero) continue;
      const auto [value, offset] = inputs.Find(gather.indices[i]);
      sources[i] = store_[value].at + offset;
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

  void Make(Where /*where*/) {
    GiveToAll([kernel = kernels_.where, condition = Input(0), yes = Input(1),
               no = Input(2), out = AllocateWhole()](const Frame& frame) {
      kernel({frame[condition.at], condition.size == 1},
             {frame[yes.at], yes.size == 1}, {frame[no.at], no.size == 1},
             out.size, frame[out.at]);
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
    NeedScratch(Input(0).size * sizeof(float));
    GiveToAll([count, run, kernel = kernels_.sample, logits = Input(0).at,
               uniforms = Input(1).at,
               out = Allocate(stage_.outputs[0])](const Frame& frame) {
      kernel(frame[logits], frame[uniforms], run, count,
             reinterpret_cast<float*>(frame.scratch), frame[out]);
    });
  }

  void Make(Select /*select*/) {
    const Placed output = {Allocate(stage_.outputs[0]), OutputSize()};
    SelectTask task{nullptr, Input(0).at, Input(1).at, output,
                    Input(0).size / output.size};
    if (stage_.linear != nullptr) {
      task.weights = &model_.Weights(number_, 0);
      task.run = task.weights->row_groups() / output.size;
      NeedScratch(task.weights->scratch_bytes());
    }
    tasks_.all_columns = true;
    GiveToAll(task);
  }

  void Make(GruCell /*cell*/) { MakeCell(model_.cells.gru); }
  void Make(LstmCell /*cell*/) { MakeCell(model_.cells.lstm); }

  void MakeCell(CellKernel kernel) {
    for (const int value : stage_.outputs) Allocate(value);
    tasks_.all_columns = true;
    ForEachPart([&](int worker, Range part) {
      CellTask task{
          kernel,
          part.size(),
          Terms(0, part),
          Terms(1, part),
          stage_.inputs.size() > 3 ? Terms(3, part) : CellTask::Terms(),
          Input(2).at + part.begin,
          store_[stage_.outputs.front()].at + part.begin,
          store_[stage_.outputs.back()].at + part.begin};
      if (stage_.linear != nullptr) {
        task.fused = &model_.Cell(number_, worker);
        NeedScratch(task.fused->scratch_bytes());
      }
      return task;
    });
  }

  CellTask::Terms Terms(size_t i, Range part) const {
    if (IsAbsorbed(stage_, i)) return {Input(i).at, 0};
    if (model_.staged.IsProductOf(stage_.inputs[i], number_))
      return {Input(i).at, part.size()};
    return {Input(i).at + part.begin, OutputSize()};
  }

  const PackedModel& model_;
  const KernelTable& kernels_;
  const int number_;
  const Stage& stage_;

  ValueStore& store_;
  StageTasks tasks_;
};

}  // namespace

StageTasks MakeStageTasks(const PackedModel& model, int stage,
                          ValueStore& store) {
  return TaskMaker(model, stage, store).Make();
}

std::vector<Placed> ReadsOf(const PackedModel& model, int stage, int worker,
                            const ValueStore& store) {
  std::vector<Placed> reads;
  const Range part = model.PartOf(stage, worker);
  const Stage& reader = model.staged.stages[stage];
  if (reader.Is<Gather>() && GatherSources(reader, store).IsSlice())
    return reads;
  const bool cell = reader.Is<GruCell, LstmCell>();
  for (size_t i = 0; i < reader.inputs.size() && part.size() > 0; ++i) {
    const Placed input = store[reader.inputs[i]];
    if (cell && !IsAbsorbed(reader, i)) {
      const int units = store[reader.outputs[0]].size;
      for (int top = 0; top < input.size; top += units)
        reads.push_back(input.Part({top + part.begin, top + part.end}));
    } else if (cell && i == 1) {
      reads.push_back(input.Part(model.Cell(stage, worker).columns()));
    } else if (reader.Is<Linear>() && reader.linear->positions == 1 &&
               !reader.offloaded) {
      reads.push_back(input.Part(model.Weights(stage, worker).columns()));
    } else {
      reads.push_back(input);
    }
  }
  return reads;
}

}  // namespace sparse_matmul::internal
