#include "layers/model/ops/stack.h"

#include <algorithm>
#include <cstddef>
#include <vector>

#include "layers/model/run/stack_memory.h"

namespace sparse_matmul::internal {
namespace {

void CopySteps(const float* from, ptrdiff_t from_stride, int steps, float* to,
               ptrdiff_t to_stride) {
  if (from_stride == 1 && to_stride == 1) {
    std::copy_n(from, steps, to);
  } else {
    for (int i = 0; i < steps; ++i) to[i * to_stride] = from[i * from_stride];
  }
}

struct StackTask {
  // Of each float.
  std::vector<Location> inputs;
  std::vector<Location> outputs;

  void operator()(const Frame& frame) const {
    StackMemory& rows = *frame.stack;
    rows.Begin();
    int index = 0;
    for (const Location& at : inputs)
      CopySteps(frame[at], frame.stride(at), frame.columns, rows.Input(index++),
                1);
    rows.Run(frame.columns);
    index = 0;
    for (const Location& at : outputs)
      CopySteps(rows.Output(index++), 1, frame.columns, frame[at],
                frame.stride(at));
  }
};

void AppendFloats(Placed value, std::vector<Location>& floats) {
  for (int i = 0; i < value.size; ++i) floats.push_back(value.at + i);
}

}  // namespace

void MakeStackTasks(TaskMaker& maker) {
  StackTask task;
  for (const Placed input : maker.Inputs()) AppendFloats(input, task.inputs);
  for (size_t i = 0; i < maker.stage().outputs.size(); ++i) {
    maker.Allocate(i);
    AppendFloats(maker.Output(i), task.outputs);
  }
  maker.TakeAllColumns();
  maker.GiveToAll(task);
}

}  // namespace sparse_matmul::internal
