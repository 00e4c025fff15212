#include "layers/linear_share.h"

#include <algorithm>
#include <cstring>
#include <utility>
#include <vector>

#include "layers/tiling.h"

namespace sparse_matmul::internal {
namespace {

bool IsHalfFloat(NumberFormat format) {
  return format.type == ElementType::kBfloat16 ||
         format.type == ElementType::kFloat16;
}

const char* InputAt(const LinearCall& call, NumberFormat format,
                    ptrdiff_t offset) {
  return static_cast<const char*>(call.input) +
         offset * static_cast<ptrdiff_t>(SizeOf(format.type));
}

// Threads that share a worker's number may race here, to no harm.
Sweep NextSweep(std::atomic<Sweep>& last) {
  const Sweep sweep = Reversed(last.load(std::memory_order_relaxed));
  last.store(sweep, std::memory_order_relaxed);
  return sweep;
}

}  // namespace

LinearShare::LinearShare(const LinearWeights& weights, Range rows,
                         Range own_columns, const KernelTable& kernels)
    : weights_(weights), rows_(rows), own_columns_(own_columns) {
  const BlockCsr& matrix = weights.matrix;
  std::vector<Lane> lanes = TileRows(matrix, rows);
  early_ = PackedRows(matrix, rows, TakeTilesWithin(matrix, own_columns, lanes),
                      kernels);
  late_ = PackedRows(matrix, rows, std::move(lanes), kernels);
}

void LinearShare::Allocate(Scratch& scratch) const {
  const size_t batch = late_.max_batch();
  if (early_.bytes() > 0) {
    // Rows with no early tiles keep the bias for good.
    for (size_t b = 0; b < batch; ++b) {
      scratch.partial_sums.insert(scratch.partial_sums.end(),
                                  weights_.bias.begin() + rows_.begin,
                                  weights_.bias.begin() + rows_.end);
    }
  }
  if (IsHalfFloat(weights_.input)) {
    scratch.inputs.resize(batch * weights_.matrix.cols);
  }
  if (weights_.sum.type == ElementType::kFloat32) {
    scratch.outputs.resize(batch * rows_.size());
  }
}

void LinearShare::Run(const LinearCall& call, Scratch& scratch,
                      EpochLock* lock) const {
  if (lock != nullptr) lock->Produce(call.worker);
  if (rows_.size() == 0 || call.columns == 0) {
    // The caller still relies on every peer having arrived.
    if (lock != nullptr) lock->Consume(call.worker);
    return;
  }
  for (Batch batch; batch.first < call.columns; batch.first += batch.size) {
    // Even batches: six columns are faster as 3 + 3 than as 5 + 1.
    batch.size = call.columns - batch.first;
    if (batch.size > late_.max_batch()) {
      batch.size = DivideRoundingUp(
          batch.size, DivideRoundingUp(batch.size, late_.max_batch()));
    }
    RunBatch(call, batch, scratch, batch.first == 0 ? lock : nullptr);
  }
  for (int replica = 1; replica < call.replicas; ++replica) {
    std::memmove(OutputAt(call, replica * call.replica_stride),
                 OutputAt(call, 0),
                 rows_.size() * SizeOf(call.output_format.type));
  }
}

void LinearShare::RunBatch(const LinearCall& call, Batch batch,
                           Scratch& scratch, EpochLock* lock) const {
  const Sweep sweep = NextSweep(scratch.sweep);
  const bool widen = !scratch.inputs.empty();
  ProductOperands operands;
  operands.input =
      widen ? static_cast<const void*>(scratch.inputs.data())
            : InputAt(call, weights_.input, batch.first * call.input_stride);
  operands.input_stride = widen ? weights_.matrix.cols : call.input_stride;
  operands.initial = &weights_.bias[rows_.begin];

  if (!scratch.partial_sums.empty()) {
    if (widen) Widen(call, batch, own_columns_, scratch);
    operands.output = scratch.partial_sums.data();
    operands.output_stride = rows_.size();
    operands.output_type = weights_.sum.type;
    early_.Multiply(operands, batch.size, sweep);
    operands.initial = operands.output;
    operands.initial_stride = operands.output_stride;
  }

  if (lock != nullptr) lock->Consume(call.worker);
  if (widen) Widen(call, batch, {0, weights_.matrix.cols}, scratch);

  operands.relu = call.relu;
  const NumberFormat format = call.output_format;
  if (scratch.outputs.empty() || format.type == ElementType::kFloat32) {
    operands.output = OutputAt(call, batch.first * call.output_stride);
    operands.output_stride = call.output_stride;
    operands.output_type = format.type;
    operands.shift = weights_.sum.fraction_bits - format.fraction_bits;
    late_.Multiply(operands, batch.size, sweep);
    return;
  }
  const size_t rows = rows_.size();
  operands.output = scratch.outputs.data();
  operands.output_stride = rows_.size();
  late_.Multiply(operands, batch.size, sweep);
  for (int b = 0; b < batch.size; ++b) {
    FromFloats(&scratch.outputs[b * rows], rows, format,
               OutputAt(call, (batch.first + b) * call.output_stride));
  }
}

void LinearShare::Widen(const LinearCall& call, Batch batch, Range columns,
                        Scratch& scratch) const {
  for (ptrdiff_t b = 0; b < batch.size; ++b) {
    ToFloats(weights_.input,
             InputAt(call, weights_.input,
                     (batch.first + b) * call.input_stride + columns.begin),
             columns.size(),
             &scratch.inputs[b * weights_.matrix.cols + columns.begin]);
  }
}

// The worker's first row, in the column that starts at element `offset`.
char* LinearShare::OutputAt(const LinearCall& call, ptrdiff_t offset) const {
  return static_cast<char*>(call.output) +
         (offset + rows_.begin) *
             static_cast<ptrdiff_t>(SizeOf(call.output_format.type));
}

}  // namespace sparse_matmul::internal
