#include "layers/model/ops/linear.h"

#include <algorithm>
#include <vector>

#include "layers/model/graph/check_matrix.h"
#include "layers/model/ops/definition.h"
#include "numerics/platform/status_macros.h"
#include "threading/prefetch.h"

namespace sparse_matmul::internal {
namespace {

// Calls `multiply(input, input_stride, columns, output, output_stride)` until
// it has covered every position and column.
template <typename Function>
void ForEachBatch(const Linear& linear, const std::vector<WindowRun>& runs,
                  Location input, Location output, const Frame& frame,
                  Function multiply) {
  if (linear.positions == 1) {
    return multiply(frame[input], frame.stride(input), frame.columns,
                    frame[output], frame.stride(output));
  }
  const ptrdiff_t rows = linear.matrix.weights.rows;
  for (int column = 0; column < frame.columns; ++column) {
    float* to = frame.InColumn(output, column);
    for (const WindowRun& run : runs) {
      const float* from = frame.InColumn(input, column) + run.start;
      for (ptrdiff_t left = run.count; left > 0;) {
        const ptrdiff_t count = std::min<ptrdiff_t>(left, kMaxColumns);
        multiply(from, run.stride, static_cast<int>(count), to, rows);
        from += count * run.stride;
        to += count * rows;
        left -= count;
      }
    }
  }
}

// Writes the one row group of `weights`, for each position, reading them once
// for several positions or columns.
struct LinearTask {
  const PackedLinear* weights = nullptr;
  std::vector<WindowRun> runs;
  Location input;
  Location output;

  void operator()(const Frame& frame) const;
};

void LinearTask::operator()(const Frame& frame) const {
  if (output.space == Space::kShared && weights->linear().positions == 1)
    PrefetchToWrite(frame[output], weights->rows(0) * sizeof(float));
  ForEachBatch(weights->linear(), runs, input, output, frame,
               [&](const float* from, ptrdiff_t from_stride, int columns,
                   float* to, ptrdiff_t to_stride) {
                 PackedLinear::Call call;
                 weights->SetInput(from, from_stride, columns, frame.scratch,
                                   call);
                 weights->Multiply(0, call, to, to_stride, frame.sweep);
               });
}

// The same on the GPU. After an error there, it writes nothing.
struct OffloadedTask {
  const OffloadedLinear* weights = nullptr;
  int stage = 0;
  std::vector<WindowRun> runs;
  Location input;
  Location output;

  void operator()(const Frame& frame) const;
};

void OffloadedTask::operator()(const Frame& frame) const {
  GpuSession& gpu = *frame.gpu;
  ForEachBatch(weights->linear(), runs, input, output, frame,
               [&](const float* from, ptrdiff_t from_stride, int columns,
                   float* to, ptrdiff_t to_stride) {
                 if (!gpu.status.ok()) return;
                 gpu.status = weights->Multiply(from, from_stride, columns, to,
                                                to_stride, frame.scratch,
                                                *gpu.host_products[stage]);
               });
}

class LinearDefinition final : public Definition<Linear, schema::Linear> {
 public:
  const char* Name(const Linear& /*linear*/) const override { return "linear"; }

  absl::Status Check(const Linear& linear,
                     const NodeSizes& sizes) const override {
    SM_RETURN_IF_ERROR(CheckMatrix(linear.matrix));
    const BlockCsr& weights = linear.matrix.weights;
    const int64_t positions = linear.positions;
    SM_RETURN_IF_ERROR(
        sizes.Expect({positions * weights.cols}, {positions * weights.rows}));
    return CheckFloats("the bias", linear.bias, weights.rows);
  }

  uint32_t FormatNeeded(const Linear& linear) const override {
    return FormatNeededBy(linear.matrix);
  }

  flatbuffers::Offset<schema::Linear> Write(
      const Linear& linear, BufferWriter& writer) const override {
    const auto matrix = writer.Write(linear.matrix);
    const auto bias = writer.Write(linear.bias);
    return schema::CreateLinear(writer.builder(), matrix, bias,
                                linear.positions);
  }

  Linear Read(const schema::Linear& table,
              BufferReader& reader) const override {
    return {reader.Read(table.matrix()), reader.Read(table.bias()),
            table.positions()};
  }

  void MakeTasks(const Linear& linear, TaskMaker& maker) const override {
    const std::vector<WindowRun> runs =
        maker.stage().WindowRuns(linear.positions, linear.matrix.weights.cols);
    const Location input = maker.Input(0).at;
    const Location output = maker.Allocate();
    maker.TakeAllColumns();
    if (maker.stage().offloaded) {
      const OffloadedLinear& weights = maker.model().Offloaded(maker.number());
      maker.NeedScratch(weights.scratch_bytes());
      return maker.GiveToAll(
          OffloadedTask{&weights, maker.number(), runs, input, output});
    }
    maker.ForEachPart([&](int worker, Range part) {
      const PackedLinear& weights =
          maker.model().Weights(maker.number(), worker);
      maker.NeedScratch(weights.scratch_bytes());
      // A cell's terms are private, and a worker keeps just its own.
      return LinearTask{
          &weights, runs, input,
          maker.stage().cell == kNone ? output + part.begin : output};
    });
  }

  std::vector<Placed> Reads(const Linear& linear, const PlacedStage& placed,
                            int worker) const override {
    if (linear.positions != 1 || placed.stage().offloaded)
      return placed.Inputs();
    return {placed.Input(0).Part(
        placed.model().Weights(placed.number(), worker).columns())};
  }
};

}  // namespace

const Definition<Linear, schema::Linear>& DefinitionOf(
    const Linear& /*linear*/) {
  static constexpr LinearDefinition kDefinition;
  return kDefinition;
}

}  // namespace sparse_matmul::internal
