#include "layers/model/product_tasks.h"

#include <algorithm>
#include <limits>

namespace sparse_matmul::internal {
namespace {

// Item `i` of `count`, in the order of a sweep.
int InOrder(int i, int count, Sweep sweep) {
  return sweep == Sweep::kForwards ? i : count - 1 - i;
}

void MultiplyAll(const PackedLinear& weights, const float* input,
                 ptrdiff_t input_stride, int columns, float* output,
                 ptrdiff_t output_stride, const Frame& frame) {
  PackedLinear::Call call;
  weights.SetInput(input, input_stride, columns, frame.scratch, call);
  for (int i = 0; i < weights.bands(); ++i) {
    const int band = InOrder(i, weights.bands(), frame.sweep);
    weights.Multiply(band, call, output + weights.rows_before(band),
                     output_stride, frame.sweep);
  }
}

// One of a cell's two sets of terms, during a CellTask.
class TermReader {
 public:
  using Layout = CellTask::Terms::Layout;

  // Takes what it needs from the front of `scratch`.
  TermReader(const CellTask& task, const CellTask::Terms& terms,
             const Frame& frame, uint8_t*& scratch)
      : task_(task),
        terms_(terms),
        values_(frame[terms.at]),
        stride_(frame.stride(terms.at)) {
    if (terms.layout != Layout::kOneBand) return;
    terms.weights->SetInput(frame[terms.input], frame.stride(terms.input),
                            frame.columns, scratch, call_);
    scratch += terms.weights->scratch_bytes();
  }

  void Compute(int band, Sweep sweep) {
    if (terms_.layout == Layout::kOneBand)
      terms_.weights->Multiply(band, call_, values_, stride_, sweep);
  }

  GateTerms Find(Range units, int column) const {
    const float* first = values_ + column * stride_;
    switch (terms_.layout) {
      case Layout::kByGate:
        return {first + units.begin, task_.units};
      case Layout::kByBand:
        return {first + ptrdiff_t{task_.gates} * units.begin, units.size()};
      case Layout::kOneBand:
        break;
    }
    return {first, units.size()};
  }

 private:
  const CellTask& task_;
  const CellTask::Terms& terms_;
  float* const values_;
  const ptrdiff_t stride_;
  PackedLinear::Call call_;
};

}  // namespace

void LinearTask::operator()(const Frame& frame) const {
  const Linear& linear = weights->linear();
  if (linear.positions == 1) {
    return MultiplyAll(*weights, frame[input], frame.stride(input),
                       frame.columns, frame[output], frame.stride(output),
                       frame);
  }
  const ptrdiff_t rows = linear.matrix.weights.rows;
  const ptrdiff_t cols = linear.matrix.weights.cols;
  for (int column = 0; column < frame.columns; ++column) {
    for (int first = 0, count = 0; first < linear.positions; first += count) {
      count = std::min(linear.positions - first, kMaxColumns);
      MultiplyAll(*weights, frame.InColumn(input, column) + first * cols, cols,
                  count, frame.InColumn(output, column) + first * rows, rows,
                  frame);
    }
  }
}

void SelectTask::operator()(const Frame& frame) const {
  for (int column = 0; column < frame.columns; ++column) {
    const float* from = frame.InColumn(input, column);
    float* to = frame.InColumn(output.at, column);
    PackedLinear::Call call;
    if (weights != nullptr) weights->SetInput(from, 0, 1, frame.scratch, call);
    for (int i = 0; i < output.size; ++i) {
      const double index = frame.InColumn(indices, column)[i];
      if (!(index >= 0 && index < run)) {
        to[i] = std::numeric_limits<float>::quiet_NaN();
        continue;
      }
      const int row = i * run + static_cast<int>(index);
      if (weights == nullptr) {
        to[i] = from[row];
      } else {
        weights->Multiply(row, call, to + i, 0, frame.sweep);
      }
    }
  }
}

void CellTask::operator()(const Frame& frame) const {
  uint8_t* scratch = frame.scratch;
  TermReader x_terms(*this, x, frame, scratch);
  TermReader h_terms(*this, h, frame, scratch);
  const auto count = static_cast<int>(bands.size());
  for (int i = 0; i < count; ++i) {
    const int band = InOrder(i, count, frame.sweep);
    x_terms.Compute(band, frame.sweep);
    h_terms.Compute(band, frame.sweep);
    const Range part = bands[band];
    for (int column = 0; column < frame.columns; ++column) {
      const auto find = [&](Location at) {
        return frame.InColumn(at, column) + part.begin;
      };
      kernel({part.size(),
              x_terms.Find(part, column),
              h_terms.Find(part, column),
              {addend.has_value() ? find(*addend) : nullptr, units},
              find(state),
              find(hidden),
              find(new_cell)});
    }
  }
}

}  // namespace sparse_matmul::internal
