// Runs the tasks of a stack. stack_operands.h says what they are.

#ifndef NUMERICS_KERNELS_GENERIC_STACK_H_
#define NUMERICS_KERNELS_GENERIC_STACK_H_

#include "numerics/kernels/generic/prelude.h"
#include "numerics/kernels/generic/row_product.h"
#include "numerics/kernels/generic/vector_math.h"

namespace sparse_matmul::internal {

template <typename Isa>
class StackLoop {
  using V = VectorMath<Isa>;
  using Floats = typename Isa::Floats;
  static constexpr int kWords = V::kWords;

  static bool Run(const StackOperands& op) {
    // Zero, until something that is not finite makes it NaN.
    Floats poison = V::Splat(0.0F);
    const int vectors = (op.steps + kWords - 1) / kWords;
    for (const RowTask* task = op.first_task; task != op.end_task;) {
      if (task->kind == RowTask::Kind::kProduct) {
        task = RowProduct<Isa>::Run(op, *task, vectors);
      } else if (task->kind == RowTask::Kind::kMirror) {
        poison = V::Add(poison, Mirror(op, *task++));
      } else {
        RunElementwise(op, *task++);
      }
    }
    return Isa::LargestWord(V::MagnitudeBits(poison)) == 0;
  }

  static void RunElementwise(const StackOperands& op, const RowTask& task) {
    const int32_t* place = op.places.places + task.first_place;
    const int count = (op.steps + kWords - 1) / kWords * kWords;
    float* const memory = op.memory;
    if (task.kind == RowTask::Kind::kUnary) {
      const UnaryKernel map = op.kernels->unary[static_cast<int>(task.unary)];
      for (int row = 0; row < task.rows; ++row, place += 2)
        map(memory + place[0], count, task.alpha, task.beta, memory + place[1]);
      return;
    }
    const BinaryKernel combine =
        op.kernels->binary[static_cast<int>(task.binary)];
    for (int row = 0; row < task.rows; ++row, place += 3) {
      combine({memory + place[0]}, {memory + place[1]}, {count},
              memory + place[2]);
    }
  }

  // Returns zeros if the new steps are finite.
  static SM_INLINE Floats Mirror(const StackOperands& op, const RowTask& task) {
    const int32_t* const first = op.places.places + task.first_place;
    const int32_t* const last = first + task.rows;
    float* const memory = op.memory;
    const int slots = task.cols;
    const int steps = op.steps;
    const Floats zero = V::Splat(0.0F);
    Floats poison = zero;
    const auto check = [&](ptrdiff_t i, int count) SM_INLINED {
      Floats own = zero;
      const int32_t* place = first;
      do {
        const float* const from = memory + *place + i;
        own = V::FusedMultiplyAdd(V::Load(from, count), zero, own);
        if (count > kWords)
          own = V::FusedMultiplyAdd(V::Load(from + kWords, kWords), zero, own);
      } while (++place != last);
      poison = V::Add(poison, own);
    };
    ptrdiff_t done = 0;
    for (; done + 2 * kWords <= steps; done += 2 * kWords)
      check(done, 2 * kWords);
    V::ForEachVector(done, steps, check);

    const auto repeat = [&](int begin, int end, int shift) SM_INLINED {
      for (int i = begin; i < end; i += kWords) {
        const int32_t* place = first;
        do {
          float* const from = memory + *place + i;
          V::Store(V::Load(from, kWords), from + shift, kWords);
        } while (++place != last);
      }
    };
    const int to_end = op.places.ends[task.first_place] - *first;
    repeat(0, std::min(steps, kStackBlock - (slots - to_end)), slots);
    repeat(to_end, steps, -slots);
    return poison;
  }

  static void Advance(const RowPlaces& rows, int steps) {
    int32_t* __restrict const places = rows.places;
    const int32_t* __restrict const ends = rows.ends;
    const int32_t* __restrict const slots = rows.slots;
    for (int i = 0, count = rows.count; i < count; ++i) {
      const int32_t next = places[i] + std::min(steps, slots[i]);
      places[i] = next - (slots[i] & -static_cast<int32_t>(next >= ends[i]));
    }
  }

 public:
  static constexpr StackKernels kKernels = {&Run, &Advance};
};

}  // namespace sparse_matmul::internal

#endif  // NUMERICS_KERNELS_GENERIC_STACK_H_
