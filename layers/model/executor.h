// What is inside a Stream: the memory and threads that run a plan.

#ifndef LAYERS_MODEL_EXECUTOR_H_
#define LAYERS_MODEL_EXECUTOR_H_

#include <memory>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "layers/model/plan.h"
#include "layers/model/task.h"
#include "sparse_matmul/internal/aligned_vector.h"
#include "sparse_matmul/model.h"
#include "threading/epoch_lock.h"
#include "threading/worker_team.h"

namespace sparse_matmul::internal {

class Executor {
 public:
  static absl::StatusOr<std::unique_ptr<Executor>> Create(
      std::shared_ptr<const Plan> plan);

  // As in Stream. The buffers must hold exactly `steps` steps.
  StepResult Run(absl::Span<const float> inputs, absl::Span<float> outputs,
                 size_t steps);
  void Reset();
  StepResult SaveState(absl::Span<float> state) const;
  StepResult RestoreState(absl::Span<const float> state);

  int threads() const { return plan_->workers(); }
  size_t input_size() const { return input_size_; }
  size_t output_size() const { return output_size_; }

 private:
  struct alignas(kFalseSharingRange) Worker {
    Frame frame;
    AlignedVector<float> floats;
    AlignedVector<int16_t> quantized;
  };

  explicit Executor(std::shared_ptr<const Plan> plan);

  // Returns whether all was finite.
  bool Step(const float* input, float* output);
  void SetState(absl::Span<const float> state);
  void RunTasks(int worker);
  bool IsFinite(const float* values, size_t count) const;

  const std::shared_ptr<const Plan> plan_;
  const size_t input_size_;
  const size_t output_size_;
  AlignedVector<float> shared_;
  std::vector<Worker> workers_;
  EpochLock lock_;
  const float* input_ = nullptr;
  std::unique_ptr<WorkerTeam> team_;  // Last, so that it stops first.
};

}  // namespace sparse_matmul::internal

#endif  // LAYERS_MODEL_EXECUTOR_H_
