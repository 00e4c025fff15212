#include "layers/model/run/stack_memory.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace sparse_matmul::internal {

StackMemory::StackMemory(const PackedStack& stack, const KernelTable& kernels)
    : stack_(stack),
      kernels_(kernels),
      memory_(stack.floats),
      places_(stack.places) {
  for (const auto& [start, number] : stack.constants)
    std::fill_n(&memory_[start], kStackBlock, number);
}

RowPlaces StackMemory::Places() {
  return {places_.data(), stack_.ends.data(), stack_.slots.data(),
          static_cast<int>(places_.size())};
}

void StackMemory::Begin() {
  kernels_.stack.advance(Places(), std::exchange(steps_, 0));
}

void StackMemory::Run(int steps) {
  steps_ = steps;
  const RowTask* const tasks = stack_.tasks.data();
  if (!kernels_.stack.run({&kernels_, tasks, tasks + stack_.tasks.size(),
                           stack_.weights.data(), memory_.data(), Places(),
                           steps}))
    Taint(steps);
  finite_ = tainted_ == 0;
  tainted_ = std::max(tainted_ - steps, 0);
}

void StackMemory::Taint(int steps) {
  for (const auto [head, saved] : stack_.rings) {
    int step = steps - 1;
    while (step >= 0 && std::isfinite(memory_[places_[head] + step])) --step;
    if (step >= 0)
      tainted_ = std::max(tainted_, step + static_cast<int>(saved->size()));
  }
}

void StackMemory::Save(float* state) const {
  for (const auto [head, saved] : stack_.rings) {
    const int32_t end = stack_.ends[head];
    const int32_t start = end - stack_.slots[head];
    int32_t at = places_[head] + steps_;
    if (at >= end) at -= end - start;
    for (const int32_t place : *saved) {
      if (at == start) at = end;
      state[place] = memory_[--at];
    }
  }
}

void StackMemory::Restore(const float* state) {
  std::copy(stack_.places.begin(), stack_.places.end(), places_.begin());
  steps_ = 0;
  tainted_ = 0;
  for (const auto [head, saved] : stack_.rings) {
    int32_t at = stack_.ends[head];
    for (const int32_t place : *saved) memory_[--at] = state[place];
  }
}

void StackMemory::CopyFrom(const StackMemory& other) {
  std::copy(other.memory_.begin(), other.memory_.end(), memory_.begin());
  std::copy(other.places_.begin(), other.places_.end(), places_.begin());
  steps_ = other.steps_;
  tainted_ = other.tainted_;
}

}  // namespace sparse_matmul::internal
