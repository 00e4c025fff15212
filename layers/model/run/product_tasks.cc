#include "layers/model/run/product_tasks.h"

#include <algorithm>
#include <limits>

#include "threading/prefetch.h"

namespace sparse_matmul::internal {
namespace {

// Calls `multiply(input, input_stride, columns, output, output_stride)` until
// it has covered every position and column.
template <typename Function>
void ForEachBatch(const Linear& linear, Location input, Location output,
                  const Frame& frame, Function multiply) {
  if (linear.positions == 1) {
    return multiply(frame[input], frame.stride(input), frame.columns,
                    frame[output], frame.stride(output));
  }
  const ptrdiff_t rows = linear.matrix.weights.rows;
  const ptrdiff_t cols = linear.matrix.weights.cols;
  for (int column = 0; column < frame.columns; ++column) {
    for (int first = 0, count = 0; first < linear.positions; first += count) {
      count = std::min(linear.positions - first, kMaxColumns);
      multiply(frame.InColumn(input, column) + first * cols, cols, count,
               frame.InColumn(output, column) + first * rows, rows);
    }
  }
}

}  // namespace

void LinearTask::operator()(const Frame& frame) const {
  if (output.space == Space::kShared && weights->linear().positions == 1)
    PrefetchToWrite(frame[output], weights->rows(0) * sizeof(float));
  ForEachBatch(weights->linear(), input, output, frame,
               [&](const float* from, ptrdiff_t from_stride, int columns,
                   float* to, ptrdiff_t to_stride) {
                 PackedLinear::Call call;
                 weights->SetInput(from, from_stride, columns, frame.scratch,
                                   call);
                 weights->Multiply(0, call, to, to_stride, frame.sweep);
               });
}

void OffloadedTask::operator()(const Frame& frame) const {
  GpuSession& gpu = *frame.gpu;
  ForEachBatch(weights->linear(), input, output, frame,
               [&](const float* from, ptrdiff_t from_stride, int columns,
                   float* to, ptrdiff_t to_stride) {
                 if (!gpu.status.ok()) return;
                 gpu.status = weights->Multiply(from, from_stride, columns, to,
                                                to_stride, frame.scratch,
                                                *gpu.host_products[stage]);
               });
}

void SelectTask::operator()(const Frame& frame) const {
  for (int column = 0; column < frame.columns; ++column) {
    const float* from = frame.InColumn(input, column);
    float* to = frame.InColumn(output.at, column);
    const auto row_for = [&](int i) {
      const double index = frame.InColumn(indices, column)[i];
      return index >= 0 && index < run ? i * run + static_cast<int>(index) : -1;
    };
    PackedLinear::Call call;
    if (weights != nullptr) {
      // Rows that are seldom picked are seldom in the cache.
      for (int i = 0; i < output.size; ++i)
        weights->Prefetch(std::max(row_for(i), 0));
      weights->SetInput(from, 0, 1, frame.scratch, call);
    }
    for (int i = 0; i < output.size; ++i) {
      const int row = row_for(i);
      if (row < 0) {
        to[i] = std::numeric_limits<float>::quiet_NaN();
      } else if (weights == nullptr) {
        to[i] = from[row];
      } else {
        weights->Multiply(row, call, to + i, 0, frame.sweep);
      }
    }
  }
}

void CellTask::operator()(const Frame& frame) const {
  for (int column = 0; column < frame.columns; ++column) {
    const auto find = [&](Location at) { return frame.InColumn(at, column); };
    const auto terms = [&](Terms t) {
      return GateTerms{t.stride > 0 ? find(t.at) : nullptr, t.stride};
    };
    const CellOperands operands{units,         terms(x),    terms(h),
                                terms(addend), find(state), find(hidden),
                                find(new_cell)};
    if (hidden.space == Space::kShared)
      PrefetchToWrite(operands.hidden, units * sizeof(float));
    if (fused == nullptr) {
      kernel(operands);
    } else {
      fused->Run(operands, find(h.at), find(x.at), frame.scratch, frame.sweep);
    }
  }
}

}  // namespace sparse_matmul::internal
