#include "layers/model/ops/scan.h"

#include <algorithm>
#include <cstddef>
#include <vector>

#include "layers/model/ops/definition.h"
#include "numerics/platform/errors.h"
#include "numerics/platform/status_macros.h"

namespace sparse_matmul::internal {
namespace {

constexpr ptrdiff_t kMostSequences = 48;  // In one product.

struct ScanTask {
  ptrdiff_t steps = 0;
  ptrdiff_t batch = 0;
  Range own;  // The sequences that it runs.
  int units = 0;
  ptrdiff_t rows = 0;
  // Either the first, or the other two.
  const PackedCell* fused = nullptr;
  const PackedLinear* product = nullptr;
  CellKernel gates = nullptr;

  Location terms;
  Location first_hidden;
  Location first_cell;
  Location hidden;
  Location last_cell;
  bool is_lstm = false;

  // Scratch holds what the weights need, the h terms of a few sequences, and
  // the cells of every other step.
  size_t weights_scratch() const {
    return fused != nullptr ? fused->scratch_bytes() : product->scratch_bytes();
  }
  size_t h_floats() const { return std::min(batch, kMostSequences) * rows; }
  size_t scratch_bytes() const {
    return weights_scratch() + (h_floats() + batch * units) * sizeof(float);
  }

  void operator()(const Frame& frame) const;
};

void ScanTask::operator()(const Frame& frame) const {
  auto* const h_terms =
      reinterpret_cast<float*>(frame.scratch + weights_scratch());
  float* const spare = h_terms + h_floats();
  const float* before = frame[first_hidden];
  const float* cell = frame[first_cell];
  for (ptrdiff_t step = 0; step < steps; ++step) {
    const float* const x = frame[terms] + step * batch * rows;
    float* const after = frame[hidden] + step * batch * units;
    float* const new_cell =
        is_lstm && (steps - step) % 2 == 1 ? frame[last_cell] : spare;
    for (ptrdiff_t i = own.begin; i < own.end; i += kMostSequences) {
      const ptrdiff_t at = i * units;
      const auto count =
          static_cast<int>(std::min(own.end - i, kMostSequences));
      const CellOperands operands{units,
                                  {x + i * rows, units},
                                  {h_terms, units},
                                  {},
                                  (is_lstm ? cell : before) + at,
                                  after + at,
                                  new_cell + at,
                                  count};
      if (fused != nullptr) {
        // Each step starts on the weights that the last one left in the cache.
        fused->Run(operands, before, nullptr, frame.scratch,
                   step % 2 == 0 ? Sweep::kForwards : Sweep::kBackwards);
      } else {
        product->Multiply(before + at, units, count, {0, units}, h_terms, rows,
                          frame.scratch, frame.sweep);
        gates(operands);
      }
    }
    before = after;
    cell = new_cell;
  }
}

class ScanDefinition final : public Definition<Scan, schema::Scan> {
 public:
  const char* Name(const Scan& scan) const override {
    return scan.is_lstm() ? "lstm_scan" : "gru_scan";
  }

  absl::Status Check(const Scan& scan, const NodeSizes& sizes) const override {
    const Linear& layer = scan.recurrent;
    const int64_t rows = layer.matrix.weights.rows;
    const int64_t units = scan.units();
    const int64_t positions = layer.positions;
    SM_RETURN_IF_ERROR(DefinitionOf(layer).Check(
        layer, {{positions * units}, {positions * rows}}));
    if (rows != 3 * units && rows != 4 * units)
      return Invalid("its matrix has ", rows, " rows for ", units, " units");
    if (scan.batch < 1 || positions % scan.batch != 0)
      return Invalid("its ", positions, " positions do not make ", scan.batch,
                     " sequences");
    std::vector<int64_t> inputs = {positions * rows, scan.batch * units};
    std::vector<int64_t> outputs = {positions * units};
    if (scan.is_lstm()) {
      inputs.push_back(scan.batch * units);
      outputs.push_back(scan.batch * units);
    }
    return sizes.Expect(inputs, outputs);
  }

  uint32_t FormatNeeded(const Scan& /*scan*/) const override { return 4; }

  flatbuffers::Offset<schema::Scan> Write(const Scan& scan,
                                          BufferWriter& writer) const override {
    const auto recurrent =
        DefinitionOf(scan.recurrent).Write(scan.recurrent, writer);
    return schema::CreateScan(writer.builder(), recurrent, scan.batch);
  }

  Scan Read(const schema::Scan& table, BufferReader& reader) const override {
    if (table.recurrent() == nullptr) {
      reader.Refuse("a layer's matrix is missing");
      return {};
    }
    return {DefinitionOf(Linear()).Read(*table.recurrent(), reader),
            table.batch()};
  }

  void MakeTasks(const Scan& scan, TaskMaker& maker) const override {
    const PackedModel& model = maker.model();
    ScanTask task;
    task.steps = scan.recurrent.positions / scan.batch;
    task.batch = scan.batch;
    task.units = scan.units();
    task.rows = scan.recurrent.matrix.weights.rows;
    task.is_lstm = scan.is_lstm();
    task.gates = task.is_lstm ? model.cells.lstm : model.cells.gru;
    task.terms = maker.Input(0).at;
    task.first_hidden = maker.Input(1).at;
    task.first_cell = maker.Inputs().back().at;
    task.hidden = maker.Allocate();
    if (task.is_lstm) task.last_cell = maker.Allocate(1);
    maker.ForEachPart([&](int worker, Range part) {
      task.own = {part.begin / task.units,
                  std::min(part.end / task.units, scan.batch)};
      if (FusesScan(scan, maker.kernels())) {
        task.fused = &model.Cell(maker.number(), worker);
      } else {
        task.product = &model.Weights(maker.number(), worker);
      }
      maker.NeedScratch(task.scratch_bytes());
      return task;
    });
  }
};

}  // namespace

const Definition<Scan, schema::Scan>& DefinitionOf(const Scan& /*scan*/) {
  static constexpr ScanDefinition kDefinition;
  return kDefinition;
}

}  // namespace sparse_matmul::internal
