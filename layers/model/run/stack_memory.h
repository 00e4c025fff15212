// One stream's rows of a stack, which hold its state.

#ifndef LAYERS_MODEL_RUN_STACK_MEMORY_H_
#define LAYERS_MODEL_RUN_STACK_MEMORY_H_

#include <cstddef>
#include <cstdint>

#include "layers/model/plan/packed_stack.h"
#include "numerics/kernels/kernel_table.h"
#include "sparse_matmul/internal/aligned_vector.h"

namespace sparse_matmul::internal {

class StackMemory {
 public:
  // Both must outlive this.
  StackMemory(const PackedStack& stack, const KernelTable& kernels);

  // Where the steps of one float of the model's input or output lie. They are
  // there from `Begin` on, and from `Run` on.
  float* Input(int index) { return &memory_[places_[index]]; }
  const float* Output(int index) const {
    return &memory_[places_[stack_.first_output + index]];
  }

  // Moves past the steps of the last run.
  void Begin();
  void Run(int steps);

  // Whether the state was finite after each step of the last run.
  bool finite() const { return finite_; }

  // `state` is as it is saved.
  void Save(float* state) const;
  void Restore(const float* state);

  // `other` has the same graph.
  void CopyFrom(const StackMemory& other);

 private:
  RowPlaces Places();
  void Taint(int steps);

  const PackedStack& stack_;
  const KernelTable& kernels_;
  AlignedVector<float> memory_;
  AlignedVector<int32_t> places_;
  int steps_ = 0;    // That the places have yet to move past.
  int tainted_ = 0;  // The steps for which the state will not be finite.
  bool finite_ = true;
};

}  // namespace sparse_matmul::internal

#endif  // LAYERS_MODEL_RUN_STACK_MEMORY_H_
