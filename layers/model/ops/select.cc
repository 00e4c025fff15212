#include "layers/model/ops/select.h"

#include <algorithm>
#include <limits>

#include "layers/model/ops/definition.h"

namespace sparse_matmul::internal {
namespace {

// With weights, whose row groups are single rows, it picks from their
// product with the input and computes no other rows.
struct SelectTask {
  const PackedLinear* weights = nullptr;
  Location input;
  Location indices;
  Placed output;
  int run = 0;

  void operator()(const Frame& frame) const;
};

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

class SelectDefinition final
    : public FieldlessDefinition<Select, schema::Select, 2> {
 public:
  const char* Name(const Select& /*select*/) const override { return "select"; }

  absl::Status Check(const Select& /*select*/,
                     const NodeSizes& sizes) const override {
    return sizes.Expect({sizes.WholeRuns(), sizes.output()}, {sizes.output()});
  }

  void MakeTasks(const Select& /*select*/, TaskMaker& maker) const override {
    const Placed output = {maker.Allocate(), maker.OutputSize()};
    SelectTask task{nullptr, maker.Input(0).at, maker.Input(1).at, output,
                    maker.Input(0).size / output.size};
    if (maker.stage().linear != nullptr) {
      task.weights = &maker.model().Weights(maker.number(), 0);
      task.run = task.weights->row_groups() / output.size;
      maker.NeedScratch(task.weights->scratch_bytes());
    }
    maker.TakeAllColumns();
    maker.GiveToAll(task);
  }
};

}  // namespace

const Definition<Select, schema::Select>& DefinitionOf(
    const Select& /*select*/) {
  static constexpr SelectDefinition kDefinition;
  return kDefinition;
}

}  // namespace sparse_matmul::internal
