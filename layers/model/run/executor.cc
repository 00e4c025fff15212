#include "layers/model/run/executor.h"

#include <algorithm>
#include <utility>

#include "absl/memory/memory.h"
#include "layers/limits.h"
#include "numerics/cpu_features.h"
#include "numerics/platform/errors.h"
#include "numerics/platform/status_macros.h"
#include "sparse_matmul/internal/require.h"

namespace sparse_matmul::internal {
namespace {

// The most that either schedule needs of something.
size_t Most(const Plan& plan, size_t Schedule::*size) {
  return std::max(plan.step.*size,
                  plan.over_time.has_value() ? *plan.over_time.*size : 0);
}

// Calls `visit(i, place)` for each float of `state`.
template <typename Visitor>
void ForEachPlace(const KeptState& state, int size, Visitor visit) {
  if (state.places.empty()) {
    for (int i = 0; i < size; ++i) visit(i, state.first + i);
  } else {
    for (int i = 0; i < size; ++i) visit(i, state.places[i]);
  }
}

}  // namespace

absl::StatusOr<std::unique_ptr<Executor>> Executor::Create(
    std::shared_ptr<const Plan> plan, int streams, const WorkerPool* pool,
    std::unique_ptr<Executor> one_thread_fallback) {
  SM_RETURN_IF_ERROR(plan->model.status());
  Require(streams == 1 || !plan->model.stack.has_value(),
          "a batch was given the plan of a lone stream");
  const uint64_t own = plan->step.private_floats +
                       Rings(plan->model.staged, /*block=*/1, 1).floats();
  const uint64_t floats = plan->step.shared_floats + own * plan->model.workers;
  if (streams > 1 && floats * streams > size_t{kMaxModelValues}) {
    return Invalid("a batch of ", streams, " streams would hold over ",
                   kMaxModelValues, " values in a step");
  }
  auto executor = absl::WrapUnique(new Executor(std::move(plan), streams));
  executor->one_thread_fallback_ = std::move(one_thread_fallback);
  SM_RETURN_IF_ERROR(executor->OpenGpuSession());
  SM_ASSIGN_OR_RETURN(executor->team_, WorkerTeam::Start(
                                           executor->threads(),
                                           [self = executor.get()](int worker) {
                                             if (worker == 0)
                                               return self->Work(worker);
                                             const ScopedFloatMode mode;
                                             self->Work(worker);
                                           },
                                           pool));
  SM_RETURN_IF_ERROR(executor->AllocatePrivateMemory());
  for (int stream = 0; stream < streams; ++stream)
    (void)executor->Reset(stream);
  return executor;
}

Executor::Executor(std::shared_ptr<const Plan> plan, int streams)
    : plan_(std::move(plan)),
      streams_(streams),
      input_size_(TotalSize(*plan_->graph, plan_->graph->inputs)),
      output_size_(TotalSize(*plan_->graph, plan_->graph->outputs)),
      records_(streams == 1 && plan_->block > 1 ? plan_->block + 2
                                                : 2 * streams),
      state_size_(StateSize(*plan_->graph)),
      shared_stride_(StrideFor(Most(*plan_, &Schedule::shared_floats))),
      private_stride_(StrideFor(Most(*plan_, &Schedule::private_floats))),
      workers_(threads()),
      finite_(streams, 1),
      lock_(threads()) {
  shared_.resize(records_ * shared_stride_);
  const auto shared = static_cast<int>(shared_stride_);
  const auto own = static_cast<int>(private_stride_);
  const StagedGraph& staged = plan_->model.staged;
  for (int i = 0; i < threads(); ++i) {
    Worker& worker = workers_[i];
    worker.origins.reserve(kSpaces + staged.ring_views.size() +
                           kFalseSharingRange / sizeof(Origin));
    for (const int stride :
         {static_cast<int>(input_size_), 0, shared, own, shared, own})
      worker.origins.push_back({nullptr, stride});
    worker.origins.resize(kSpaces + staged.ring_views.size());
    worker.rings = Rings(staged, plan_->block, streams);
    worker.frame.origins = worker.origins.data();
    worker.frame.rings = &worker.rings;
    worker.frame.lock = &lock_;
    worker.frame.worker = i;
  }
  if (const std::optional<PackedStack>& stack = plan_->model.stack)
    workers_[0].frame.stack = &stack_.emplace(*stack, plan_->model.kernels);
}

absl::Status Executor::AllocatePrivateMemory() {
  const size_t block = records_ * private_stride_;
  const size_t rings = block + Most(*plan_, &Schedule::block_floats);
  const size_t floats = rings + workers_[0].rings.floats();
  const size_t scratch_floats =
      (Most(*plan_, &Schedule::scratch_bytes) + sizeof(float) - 1) /
      sizeof(float);
  SM_ASSIGN_OR_RETURN(
      private_, ShardedArray::ForThreads(
                    threads(), DType::kFloat32,
                    {static_cast<int64_t>(floats + scratch_floats)},
                    threads() > 1 ? FirstTouch::kOwners : FirstTouch::kCaller));
  const auto touch = [this](int worker) { private_->Touch(worker); };
  const bool touched = threads() == 1 || team_->TryRunInstead(touch);
  for (int i = 0; i < threads(); ++i) {
    if (!touched) touch(i);
    Worker& worker = workers_[i];
    worker.floats = private_->values<float>(i).data();
    worker.origins[static_cast<int>(Space::kBlock)] = {worker.floats + block};
    worker.rings.set_memory(worker.floats + rings);
    worker.frame.scratch = reinterpret_cast<uint8_t*>(worker.floats + floats);
  }
  return absl::OkStatus();
}

absl::Status Executor::OpenGpuSession() {
  const PackedModel& model = plan_->model;
  workers_[0].frame.gpu = &gpu_;
  for (int s = 0; s < model.staged.count(); ++s) {
    if (!model.staged.stages[s].offloaded) continue;
    gpu_.host_products.resize(s + 1);
    SM_ASSIGN_OR_RETURN(
        gpu_.host_products[s],
        HostProduct::Create(model.Offloaded(s).matrix(), kMaxColumns));
  }
  return absl::OkStatus();
}

StepResult Executor::Step(absl::Span<const float> inputs,
                          absl::Span<float> outputs) {
  if (inputs.size() != streams_ * input_size_ ||
      outputs.size() != streams_ * output_size_) {
    return StepResult::kWrongSize;
  }
  const WorkerTeam::Turn turn(*team_);
  const bool alone = !turn.has_workers();
  if (alone && one_thread_fallback_ != nullptr)
    return Delegate(&Executor::Step, inputs, outputs);
  const ScopedFloatMode mode;
  return Advance(inputs.data(), outputs.data(), 1, alone);
}

StepResult Executor::Run(absl::Span<const float> inputs,
                         absl::Span<float> outputs) {
  const size_t steps = inputs.size() / input_size_;
  if (inputs.size() != uint64_t{steps} * input_size_ ||
      outputs.size() != uint64_t{steps} * output_size_) {
    return StepResult::kWrongSize;
  }
  const WorkerTeam::Turn turn(*team_);
  const bool alone = !turn.has_workers();
  if (alone && one_thread_fallback_ != nullptr)
    return Delegate(&Executor::Run, inputs, outputs);
  const ScopedFloatMode mode;
  const size_t most = alone ? 1 : plan_->block;
  StepResult result = StepResult::kOk;
  for (size_t step = 0; step < steps; step += most) {
    const StepResult last =
        Advance(&inputs[step * input_size_], &outputs[step * output_size_],
                static_cast<int>(std::min(most, steps - step)), alone);
    if (last == StepResult::kDeviceError) return last;
    if (last != StepResult::kOk) result = last;
  }
  return result;
}

StepResult Executor::Delegate(decltype(&Executor::Step) call,
                              absl::Span<const float> inputs,
                              absl::Span<float> outputs) {
  one_thread_fallback_->TakeOverFrom(*this);
  const StepResult result = (*one_thread_fallback_.*call)(inputs, outputs);
  TakeOverFrom(*one_thread_fallback_);
  gpu_.status = one_thread_fallback_->gpu_.status;
  return result;
}

void Executor::TakeOverFrom(const Executor& other) {
  const auto& states = other.plan_->step.states;
  for (int stream = 0; stream < streams_; ++stream) {
    for (size_t i = 0; i < states.size(); ++i) {
      const float* const from =
          other.Find(other.workers_[0], other.RecordOf(stream), states[i].at);
      const auto [at, size] = plan_->step.states[i];
      for (const Worker& worker : workers_) {
        std::copy_n(from, size,
                    const_cast<float*>(Find(worker, RecordOf(stream), at)));
      }
    }
    finite_[stream] = other.finite_[stream];
  }
  for (Worker& worker : workers_)
    worker.rings.CopyFrom(other.workers_[0].rings);
  if (stack_.has_value() && other.stack_.has_value())
    stack_->CopyFrom(*other.stack_);
}

StepResult Executor::Advance(const float* input, float* output, int steps,
                             bool alone) {
  const int before = RecordOf(0);
  if (!gpu_.status.ok()) gpu_.status = absl::OkStatus();
  // Writing the same again would take its cache line from the workers.
  if (request_.input != input || request_.steps != steps)
    request_ = {input, steps};
  alone ? WorkAlone() : team_->Run();

  const Schedule& schedule = steps > 1 ? *plan_->over_time : plan_->step;
  const int now = steps > 1 ? before + 1 : RecordOf(0);
  workers_[0].frame.first = 0;
  CopyOutputs(schedule, steps * streams_, output);
  Rings& rings = workers_[0].rings;
  bool all_finite = true;
  for (int stream = 0; stream < streams_; ++stream) {
    bool finite =
        IsFinite(output + stream * output_size_, steps * output_size_);
    finite &= StatesAreFinite(now + stream, steps);
    if (stack_.has_value()) finite &= stack_->finite();
    if (!rings.empty()) finite &= rings.Review(stream, plan_->model.kernels);
    if (!finite) finite_[stream] = 0;
    all_finite &= finite_[stream] != 0;
  }
  if (steps > 1) {
    const size_t last = before + steps;
    std::copy_n(&shared_[last * shared_stride_], schedule.shared_state_floats,
                &shared_[before * shared_stride_]);
    for (Worker& worker : workers_) {
      std::copy_n(&worker.floats[last * private_stride_],
                  schedule.private_state_floats,
                  &worker.floats[before * private_stride_]);
    }
  }
  if (!gpu_.status.ok()) return StepResult::kDeviceError;
  return all_finite ? StepResult::kOk : StepResult::kNotFinite;
}

inline void Executor::CopyOutputs(const Schedule& schedule, int columns,
                                  float* output) const {
  const Frame& frame = workers_[0].frame;
  const auto stride = static_cast<int>(output_size_);
  for (const Placed& from : schedule.outputs) {
    const bool joined = columns == 1 || (frame.stride(from.at) == stride &&
                                         from.size == stride);
    if (joined) {
      std::copy_n(frame[from.at], ptrdiff_t{from.size} * columns, output);
    } else {
      plan_->model.kernels.copy(frame.Rows(from), {from.size, columns, stride},
                                output);
    }
    output += from.size;
  }
}

inline Frame& Executor::Begin(int worker) {
  Worker& self = workers_[worker];
  Frame& frame = self.frame;
  const auto [input, steps] = request_;
  const Schedule& schedule = steps > 1 ? *plan_->over_time : plan_->step;
  const int before = self.turn * streams_;
  if (steps == 1) self.turn = 1 - self.turn;
  const int now = steps > 1 ? before + 1 : self.turn * streams_;
  const auto start = [&](Space space) -> float*& {
    return self.origins[static_cast<int>(space)].start;
  };
  // No task writes to these two.
  start(Space::kInput) = const_cast<float*>(input);
  start(Space::kConstant) = const_cast<float*>(schedule.constants.data());
  start(Space::kShared) = &shared_[now * shared_stride_];
  start(Space::kPrivate) = &self.floats[now * private_stride_];
  start(Space::kSharedBefore) = &shared_[before * shared_stride_];
  start(Space::kPrivateBefore) = &self.floats[before * private_stride_];
  if (!self.rings.empty()) self.rings.Aim(steps, &self.origins[kSpaces]);
  frame.first = 0;
  if (plan_->alternate_sweeps) frame.sweep = Reversed(frame.sweep);
  return frame;
}

void Executor::Work(int worker) {
  Frame& frame = Begin(worker);
  const int steps = request_.steps;
  const Schedule& schedule = steps > 1 ? *plan_->over_time : plan_->step;
  const int columns = steps * streams_;
  if (columns == 1) {
    frame.columns = 1;
    for (const Schedule::Entry& entry : schedule.tasks[worker])
      entry.task(frame);
  } else {
    for (; frame.first < columns; frame.first += frame.columns) {
      frame.columns =
          steps > 1 ? steps : std::min(columns - frame.first, kMaxColumns);
      RunTasks(schedule.tasks[worker], frame);
    }
  }
  // Here, because the caller may now have to wait for the others anyway.
  if (worker == 0) CheckInputs();
}

// All workers announce at the same points, and read only what their peers have
// announced. So if each in turn runs up to its next announcement, none need
// wait.
void Executor::WorkAlone() {
  // They differ only if the fork came in the middle of a step.
  for (Worker& worker : workers_) worker.turn = workers_[0].turn;
  for (int worker = 0; worker < threads(); ++worker) Begin(worker);
  for (int left = streams_; left > 0; left -= kMaxColumns) {
    for (Worker& worker : workers_) {
      worker.frame.columns = std::min(left, kMaxColumns);
      worker.next_task = 0;
    }
    for (bool more = true; more;) {
      more = false;
      for (Worker& worker : workers_) {
        const auto& tasks = plan_->step.tasks[worker.frame.worker];
        while (worker.next_task < tasks.size()) {
          more = true;
          const Schedule::Entry& entry = tasks[worker.next_task++];
          if (entry.activity == Activity::kAnnounce) break;
          if (entry.activity == Activity::kCompute)
            RunTasks({&entry, 1}, worker.frame);
        }
      }
    }
    for (Worker& worker : workers_) worker.frame.first += kMaxColumns;
  }
  CheckInputs();
}

inline void Executor::CheckInputs() {
  const size_t size = request_.steps * input_size_;
  for (int stream = 0; stream < streams_; ++stream)
    finite_[stream] = IsFinite(request_.input + stream * size, size) ? 1 : 0;
}

void Executor::RunTasks(absl::Span<const Schedule::Entry> tasks,
                        const Frame& frame) {
  for (const auto* first = tasks.begin(); first != tasks.end();) {
    if (first->loop == kNone) {
      first++->task(frame);
      continue;
    }
    const auto* const last = std::find_if(
        first, tasks.end(),
        [&](const auto& entry) { return entry.loop != first->loop; });
    Frame one = frame;
    one.columns = 1;
    for (int column = 0; column < frame.columns; ++column) {
      for (const auto* entry = first; entry != last; ++entry) entry->task(one);
      ++one.first;
      // A recurrent product has the cache to itself.
      one.sweep = Reversed(one.sweep);
    }
    first = last;
  }
}

StepResult Executor::LastResult(int stream) const {
  if (!Has(stream)) return StepResult::kWrongSize;
  if (!gpu_.status.ok()) return StepResult::kDeviceError;
  return finite_[stream] != 0 ? StepResult::kOk : StepResult::kNotFinite;
}

StepResult Executor::Reset(int stream) {
  if (!Has(stream)) return StepResult::kWrongSize;
  SetState(stream, plan_->initial_state.data());
  return StepResult::kOk;
}

StepResult Executor::SaveState(int stream, absl::Span<float> state) const {
  if (!Has(stream) || state.size() != state_size_)
    return StepResult::kWrongSize;
  const std::vector<KeptState>& kept = plan_->model.staged.kept;
  for (size_t k = 0; k < kept.size(); ++k) {
    const auto [at, size] = plan_->step.states[k];
    const float* const from = Find(workers_[0], RecordOf(stream), at);
    ForEachPlace(kept[k], size,
                 [&](int i, int place) { state[place] = from[i]; });
  }
  workers_[0].rings.Save(stream, state.data());
  if (stack_.has_value()) stack_->Save(state.data());
  return IsFinite(state.data(), state.size()) ? StepResult::kOk
                                              : StepResult::kNotFinite;
}

StepResult Executor::RestoreState(int stream, absl::Span<const float> state) {
  if (!Has(stream) || state.size() != state_size_)
    return StepResult::kWrongSize;
  if (!IsFinite(state.data(), state.size())) return StepResult::kNotFinite;
  SetState(stream, state.data());
  return StepResult::kOk;
}

void Executor::SetState(int stream, const float* state) {
  const std::vector<KeptState>& kept = plan_->model.staged.kept;
  for (Worker& worker : workers_) {
    for (size_t k = 0; k < kept.size(); ++k) {
      const auto [at, size] = plan_->step.states[k];
      auto* const to = const_cast<float*>(Find(worker, RecordOf(stream), at));
      ForEachPlace(kept[k], size,
                   [&](int i, int place) { to[i] = state[place]; });
    }
    worker.rings.Restore(stream, state);
  }
  if (stack_.has_value()) stack_->Restore(state);
}

const float* Executor::Find(const Worker& worker, int record,
                            Location at) const {
  return at.space == Space::kShared
             ? &shared_[record * shared_stride_ + at.offset]
             : &worker.floats[record * private_stride_ + at.offset];
}

bool Executor::StatesAreFinite(int first_record, int records) const {
  return IsFinite(&shared_[first_record * shared_stride_],
                  plan_->step.shared_state_floats, records, shared_stride_) &&
         IsFinite(&workers_[0].floats[first_record * private_stride_],
                  plan_->step.private_state_floats, records, private_stride_);
}

bool Executor::IsFinite(const float* values, size_t count, int rows,
                        size_t stride) const {
  return count == 0 || plan_->model.kernels.is_finite(
                           values, {static_cast<int>(count), rows,
                                    static_cast<ptrdiff_t>(stride)});
}

}  // namespace sparse_matmul::internal
