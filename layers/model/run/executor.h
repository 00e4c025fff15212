// What is inside a Stream or a StreamBatch: the memory and threads that run a
// plan.

#ifndef LAYERS_MODEL_RUN_EXECUTOR_H_
#define LAYERS_MODEL_RUN_EXECUTOR_H_

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "layers/model/plan/plan.h"
#include "layers/model/run/rings.h"
#include "layers/model/run/stack_memory.h"
#include "layers/model/run/task.h"
#include "sparse_matmul/internal/aligned_vector.h"
#include "sparse_matmul/model.h"
#include "sparse_matmul/threading/sharded_array.h"
#include "threading/epoch_lock.h"
#include "threading/worker_team.h"

namespace sparse_matmul::internal {

// Memory is a row of records, each with the shared and private spaces of one
// step of one stream. A step reads its states from one record and writes
// another. Each stream has two that take turns, and a lone one has more, for
// running several steps at once. Histories lie apart, in each worker's Rings
// or in a StackMemory.
class Executor {
 public:
  // With a `pool`, `one_thread_fallback` takes the calls for
  // which the workers are not to be had. Without one, as when a fork has left
  // its own threads behind, the caller does every worker's tasks.
  static absl::StatusOr<std::unique_ptr<Executor>> Create(
      std::shared_ptr<const Plan> plan, int streams = 1,
      const WorkerPool* pool = nullptr,
      std::unique_ptr<Executor> one_thread_fallback = nullptr);

  // These are as in StreamBatch.
  StepResult Step(absl::Span<const float> inputs, absl::Span<float> outputs);
  StepResult LastResult(int stream) const;
  StepResult Reset(int stream);
  StepResult SaveState(int stream, absl::Span<float> state) const;
  StepResult RestoreState(int stream, absl::Span<const float> state);

  // As in Stream, so there must be only one.
  StepResult Run(absl::Span<const float> inputs, absl::Span<float> outputs);

  int streams() const { return streams_; }
  int threads() const { return plan_->model.workers; }
  size_t output_size() const { return output_size_; }
  const absl::Status& device_status() const { return gpu_.status; }

 private:
  struct alignas(kFalseSharingRange) Worker {
    Frame frame;
    AlignedVector<Origin> origins;
    Rings rings;
    int turn = 0;             // Which of a stream's two records has its states.
    float* floats = nullptr;  // Its private part of each record.
    size_t next_task = 0;     // For `WorkAlone`.
  };

  // What the workers are to do.
  struct alignas(kFalseSharingRange) Request {
    const float* input = nullptr;
    int steps = 1;  // Several are run over time.
  };

  Executor(std::shared_ptr<const Plan> plan, int streams);

  // Gives each worker its shard, and leaves no page fault to a step.
  absl::Status AllocatePrivateMemory();

  absl::Status OpenGpuSession();

  // Has the one-thread fallback make `call`, which is `Step` or `Run`.
  StepResult Delegate(decltype(&Executor::Step) call,
                      absl::Span<const float> inputs,
                      absl::Span<float> outputs);
  void TakeOverFrom(const Executor& other);

  // Runs `steps` of the only stream, or one of each. `alone` is for one step
  // without the workers.
  StepResult Advance(const float* input, float* output, int steps, bool alone);
  void Work(int worker);
  void WorkAlone();
  // Readies `worker`'s frame for the request.
  Frame& Begin(int worker);
  void CheckInputs();
  static void RunTasks(absl::Span<const Schedule::Entry> tasks,
                       const Frame& frame);
  void CopyOutputs(const Schedule& schedule, int columns, float* output) const;

  // In `worker`'s view of `record`.
  const float* Find(const Worker& worker, int record, Location at) const;
  bool StatesAreFinite(int first_record, int records) const;
  // There may be several rows of `count`.
  bool IsFinite(const float* values, size_t count, int rows = 1,
                size_t stride = 0) const;
  int RecordOf(int stream) const {
    return workers_[0].turn * streams_ + stream;
  }
  bool Has(int stream) const { return stream >= 0 && stream < streams_; }
  // `state` is as it is saved.
  void SetState(int stream, const float* state);

  const std::shared_ptr<const Plan> plan_;
  const int streams_;
  const size_t input_size_;
  const size_t output_size_;
  const size_t records_;
  size_t state_size_ = 0;
  size_t shared_stride_ = 0;
  size_t private_stride_ = 0;
  AlignedVector<float> shared_;
  // A worker's records, its block, its rings and then its scratch.
  std::optional<ShardedArray> private_;
  std::vector<Worker> workers_;
  std::optional<StackMemory> stack_;
  AlignedVector<uint8_t> finite_;  // By stream, after a call.
  GpuSession gpu_;
  EpochLock lock_;
  Request request_;
  std::unique_ptr<Executor> one_thread_fallback_;
  std::unique_ptr<WorkerTeam> team_;  // Last, so that it stops first.
};

}  // namespace sparse_matmul::internal

#endif  // LAYERS_MODEL_RUN_EXECUTOR_H_
