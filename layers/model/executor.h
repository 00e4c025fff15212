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

  // As in Stream.
  StepResult Step(absl::Span<const float> input, absl::Span<float> output);
  void Reset();
  int threads() const { return plan_->workers(); }

 private:
  struct alignas(kFalseSharingRange) Worker {
    Frame frame;
    AlignedVector<float> floats;
    AlignedVector<int16_t> quantized;
    AlignedVector<int32_t> sums;
  };

  explicit Executor(std::shared_ptr<const Plan> plan);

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
