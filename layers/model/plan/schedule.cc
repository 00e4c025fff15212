#include "layers/model/plan/schedule.h"

#include <algorithm>
#include <utility>

#include "layers/model/ops/history.h"
#include "layers/model/ops/rounding.h"
#include "layers/model/ops/stack.h"
#include "layers/model/plan/handoffs.h"
#include "layers/model/plan/task_maker.h"
#include "layers/model/plan/value_store.h"
#include "numerics/cpu_features.h"
#include "threading/prefetch.h"

namespace sparse_matmul::internal {
namespace {

// How many stages ahead to look for work that can fill a wait.
constexpr size_t kLookAhead = 8;

using Reads = std::vector<std::vector<Placed>>;  // By worker.

Task CopyTask(Placed from, Location to) {
  return [=](const Frame& frame) {
    std::copy_n(frame[from.at], from.size, frame[to]);
  };
}

Task WaitTask(Handoffs::Missing missing) {
  return [missing = std::move(missing)](const Frame& frame) {
    frame.lock->ConsumeFrom(frame.worker, missing.peers);
    for (const Placed part : missing.parts)
      PrefetchToRead(frame[part.at], part.size * sizeof(float));
  };
}

// Puts the stages' tasks in order, with waits between them.
class Scheduler {
 public:
  Scheduler(const PackedModel& model, int block)
      : model_(model),
        staged_(model.staged),
        over_time_(block > 1),
        store_(staged_, model.sharings, block),
        scheduled_(staged_.count()) {
    schedule_.tasks.resize(model.workers);
    schedule_.states = store_.states();
    schedule_.shared_state_floats = store_.size(Space::kShared);
    schedule_.private_state_floats = store_.size(Space::kPrivate);
  }

  Schedule Make(const std::vector<Phase>& phases) && {
    for (const Phase& phase : phases) AddPhase(phase);
    for (const int value : staged_.outputs) AddOutput(value);
    schedule_.constants.resize(store_.size(Space::kConstant));
    schedule_.shared_floats = store_.size(Space::kShared);
    schedule_.private_floats = store_.size(Space::kPrivate);
    schedule_.block_floats = store_.size(Space::kBlock);
    return std::move(schedule_);
  }

 private:
  void AddPhase(const Phase& phase) {
    recurrent_loop_ = phase.recurrent ? loops_++ : kNone;
    carried_.assign(model_.workers, {});

    const absl::Span<const int> stages = phase.stages;
    for (size_t i = 0; i < stages.size(); ++i) {
      if (scheduled_[stages[i]]) continue;
      Await(AllReadsOf(stages[i]), stages.subspan(i + 1, kLookAhead));
      AddStage(stages[i]);
    }
    for (const int state : phase.states) StoreState(state);
    // The loop's next step reads what this one has written.
    if (phase.recurrent) Await(Reads(carried_), {});
    for (auto& tasks : schedule_.tasks) LeaveLoopToTask(tasks);

    recurrent_loop_ = kNone;
  }

  // A task that is alone in the loop, and keeps its columns in order, is faster
  // if it is given them all.
  void LeaveLoopToTask(std::vector<Schedule::Entry>& tasks) const {
    const size_t size = tasks.size();
    if (size > 0 && tasks.back().loop == recurrent_loop_ &&
        tasks.back().in_order &&
        (size == 1 || tasks[size - 2].loop != recurrent_loop_))
      tasks.back().loop = kNone;
  }

  void AddStage(int s) {
    const Stage& stage = staged_.stages[s];

    TaskMaker maker(model_, s, store_);
    if (stage.ring != kNone) {
      MakeHistoryTasks(maker);
    } else if (stage.stack != nullptr) {
      MakeStackTasks(maker);
    } else if (stage.rounds_for != nullptr) {
      MakeRoundingTasks(maker);
    } else {
      MakeTasks(*stage.operation, maker);
    }
    StageTasks made = std::move(maker).Finish();
    schedule_.scratch_bytes =
        std::max(schedule_.scratch_bytes, made.scratch_bytes);
    const Placed output = store_[stage.outputs[0]];
    if (output.at.space == Space::kConstant) {
      if (made.by_worker[0]) RunNow(made.by_worker[0]);
    } else {
      for (int worker = 0; worker < model_.workers; ++worker) {
        if (made.by_worker[worker])
          Add(worker, std::move(made.by_worker[worker]), made.all_columns,
              stage.node)
              .in_order = made.in_order;
      }
    }
    if (model_.sharings.stages[s].shared() && stage.cell == kNone) {
      for (const int value : stage.outputs)
        handoffs_.Write(store_[value], model_.sharings.stages[s]);
    }
    scheduled_[s] = true;
    for (const int value : stage.inputs) store_.DoneReading(value);
  }

  // For a task that reads only constants.
  void RunNow(const Task& task) {
    schedule_.constants.resize(store_.size(Space::kConstant));
    Origin origins[kSpaces] = {};
    origins[static_cast<int>(Space::kConstant)] = {schedule_.constants.data()};
    task({origins});
  }

  void StoreState(int state) {
    const Placed next = store_[staged_.kept[state].next];
    const Location home = schedule_.states[state].at;
    if (next.at == home) return;
    const Sharing& sharing = model_.sharings.states[state];
    const auto keeps = [&](int worker) {
      return sharing.PartOf(worker, next.size).size() > 0;
    };
    Reads reads(model_.workers);
    for (int worker = 0; worker < model_.workers; ++worker) {
      if (keeps(worker)) reads[worker] = {next};
    }
    Await(std::move(reads), {});
    for (int worker = 0; worker < model_.workers; ++worker) {
      if (keeps(worker)) Add(worker, CopyTask(next, home), false);
    }
    if (sharing.shared()) handoffs_.Write({home, next.size}, sharing);
  }

  // The caller's output buffer may also be its input buffer, so nothing is left
  // there to be read while the outputs are written.
  void AddOutput(int value) {
    Placed& output = schedule_.outputs.emplace_back(store_[value]);
    if (output.at.space != Space::kInput) return;
    output.at = store_.Reserve(Space::kPrivate, output.size);
    Add(0, CopyTask(store_[value], output.at), false);
  }

  Reads AllReadsOf(int s) const {
    Reads reads(model_.workers);
    for (int worker = 0; worker < model_.workers; ++worker) {
      if (model_.PartOf(s, worker).size() == 0) continue;
      const PlacedStage placed(model_, s, store_);
      reads[worker] = placed.stage().operation == nullptr
                          ? placed.Inputs()
                          : ReadsOf(*placed.stage().operation, placed, worker);
    }
    return reads;
  }

  // Over time, what the step before wrote is part of the same run.
  std::vector<Handoffs::Missing> FindMissing(Reads reads) {
    std::vector<Handoffs::Missing> missing;
    for (int worker = 0; worker < model_.workers; ++worker) {
      for (Placed& read : reads[worker]) {
        if (!over_time_ || read.at.space != Space::kSharedBefore) continue;
        read.at.space = Space::kShared;
        carried_[worker].push_back(read);
      }
      missing.push_back(handoffs_.Find(worker, reads[worker]));
    }
    return missing;
  }

  // Makes `reads` safe. Between publishing its rows and waiting for its peers',
  // a worker runs the first product of `fillers` that needs none of them, as a
  // recurrent product does not.
  void Await(Reads reads, absl::Span<const int> fillers) {
    std::vector<Handoffs::Missing> missing = FindMissing(std::move(reads));
    const bool publish = std::any_of(missing.begin(), missing.end(),
                                     [](auto& m) { return m.unpublished; });
    if (publish) {
      handoffs_.Publish();
      Announce([](const Frame& frame) { frame.lock->Produce(frame.worker); });
      const int* const filler = std::find_if(fillers.begin(), fillers.end(),
                                             [&](int s) { return CanFill(s); });
      if (filler != fillers.end()) {
        // A peer that is asleep must not stay so for that long.
        Announce(
            [](const Frame& frame) { frame.lock->WakePeers(frame.worker); });
        AddStage(*filler);
      }
    }
    for (int worker = 0; worker < model_.workers; ++worker) {
      // Even a worker that needs no one wakes those that need it.
      if (!publish && missing[worker].peers.empty()) continue;
      handoffs_.Wait(worker, missing[worker].peers);
      Add(worker, WaitTask(std::move(missing[worker])), true).activity =
          Activity::kWait;
    }
  }

  bool CanFill(int s) {
    const Stage& stage = staged_.stages[s];
    if (scheduled_[s] || !stage.Is<Linear>()) return false;
    for (const int value : stage.inputs) {
      const int source = staged_.writers[value];
      if (source != kNone && !scheduled_[source]) return false;
    }
    const std::vector<Handoffs::Missing> missing = FindMissing(AllReadsOf(s));
    return std::all_of(missing.begin(), missing.end(),
                       [](auto& m) { return m.peers.empty(); });
  }

  Schedule::Entry& Add(int worker, Task task, bool all_columns,
                       int node = kNone) {
    const int loop =
        recurrent_loop_ != kNone || all_columns ? recurrent_loop_ : loops_++;
    return schedule_.tasks[worker].emplace_back(
        Schedule::Entry{std::move(task), node, loop});
  }

  void Announce(const Task& task) {
    for (int worker = 0; worker < model_.workers; ++worker)
      Add(worker, task, true).activity = Activity::kAnnounce;
  }

  const PackedModel& model_;
  const StagedGraph& staged_;
  const bool over_time_;
  Schedule schedule_;
  ValueStore store_;
  Handoffs handoffs_;
  std::vector<bool> scheduled_;  // By stage.

  int loops_ = 0;
  int recurrent_loop_ = kNone;  // That of the phase, if it is recurrent.
  Reads carried_;               // What the phase reads of shared states.
};

}  // namespace

Schedule MakeSchedule(const PackedModel& model, int block,
                      const std::vector<Phase>& phases) {
  const ScopedFloatMode mode;  // Constants are folded.
  return Scheduler(model, block).Make(phases);
}

}  // namespace sparse_matmul::internal
