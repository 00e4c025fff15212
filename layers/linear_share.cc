#include "layers/linear_share.h"

#include <algorithm>
#include <cstring>
#include <utility>
#include <vector>

#include "layers/saturation.h"
#include "layers/tiling.h"
#include "sparse_matmul/internal/aligned_vector.h"
#include "threading/debug_rings.h"

namespace sparse_matmul::internal {
namespace {

// The work that a sliced layer does on its own inputs first: enough for two
// cache lines in turn to cross between cores. More is slower, because each row
// that is cut in two is finished twice.
constexpr double kEarlyCycles = 800;

// For each pass over the weights. More would crowd them out of the cache.
constexpr int kColumnsAtOnce = 2 * kMaxBatch;

bool IsHalfFloat(NumberFormat format) {
  return format.type == ElementType::kBfloat16 ||
         format.type == ElementType::kFloat16;
}

const char* InputAt(const LinearCall& call, NumberFormat format,
                    ptrdiff_t offset) {
  return static_cast<const char*>(call.input) +
         offset * static_cast<ptrdiff_t>(SizeOf(format.type));
}

// Divides fixed32 sums by 2^shift, giving float or, for a positive shift,
// fixed32. Kernels that did this too would be a third larger.
void RescaleInPlace(char* words, ptrdiff_t count, int shift, ElementType to) {
  const auto replace_each = [&](auto convert) {
    for (ptrdiff_t i = 0; i < count; ++i) {
      int32_t sum = 0;
      std::memcpy(&sum, words + i * sizeof(sum), sizeof(sum));
      const auto result = convert(sum);
      std::memcpy(words + i * sizeof(sum), &result, sizeof(sum));
    }
  };
  if (to == ElementType::kFloat32) {
    const float scale = 1 / static_cast<float>(int64_t{1} << shift);
    replace_each([=](int32_t sum) { return static_cast<float>(sum) * scale; });
  } else {
    // As `Rescale` rounds, in a form that vectorises on any CPU.
    replace_each(
        [=](int32_t sum) { return (sum >> shift) + (sum >> (shift - 1) & 1); });
  }
}

// Threads that share a worker's number may race here, to no harm.
Sweep NextSweep(std::atomic<Sweep>& last) {
  const Sweep sweep = Reversed(last.load(std::memory_order_relaxed));
  last.store(sweep, std::memory_order_relaxed);
  return sweep;
}

}  // namespace

LinearShare::LinearShare(const LinearWeights& weights, Range rows,
                         std::vector<Lane> lanes,
                         std::optional<Range> own_columns,
                         const KernelTable& kernels)
    : weights_(weights),
      rows_(rows),
      own_columns_(own_columns.value_or(Range{})),
      read_columns_(ColumnsOfLanes(weights.matrix, lanes)) {
  const BlockCsr& matrix = weights.matrix;
  const auto with_bias = [&](PackedRows packed) {
    AlignedVector<uint32_t> bias = packed.BySlot(weights.bias);
    return Part{std::move(packed), std::move(bias)};
  };
  whole_ = with_bias(PackedRows(matrix, rows, lanes, kernels));
  if (!own_columns.has_value()) return;
  std::vector<Lane> first =
      TakeTilesWithin(matrix, own_columns_, kEarlyCycles, lanes);
  std::vector<Lane> second = TakeHalf(matrix.type, first);
  late_ = with_bias(PackedRows(matrix, rows, std::move(lanes), kernels));
  early_ = {
      with_bias(PackedRows(matrix, late_.packed, std::move(first), kernels)),
      with_bias(PackedRows(matrix, late_.packed, std::move(second), kernels))};
}

Exchange::Role LinearShare::role() const {
  const size_t size = SizeOf(weights_.input.type);
  return {{own_columns_.begin * size, own_columns_.end * size},
          {read_columns_.begin * size, read_columns_.end * size}};
}

LinearShare::BufferSizes LinearShare::buffer_sizes() const {
  const size_t batch = kColumnsAtOnce;
  const bool float_sums = weights_.sum.type == ElementType::kFloat32;
  return {WholeLines(late_.bias.size()),
          WholeLines(IsHalfFloat(weights_.input) ? batch * weights_.matrix.cols
                                                 : 0),
          WholeLines(float_sums ? batch * rows_.size() : 0)};
}

size_t LinearShare::scratch_size() const {
  const auto [partial_sums, inputs, outputs] = buffer_sizes();
  return partial_sums + inputs + outputs;
}

void LinearShare::LayOut(float* shard, Scratch& scratch) const {
  const auto take = [&](size_t size) {
    return size > 0 ? std::exchange(shard, shard + size) : nullptr;
  };
  const BufferSizes sizes = buffer_sizes();
  scratch.partial_sums = take(sizes.partial_sums);
  scratch.inputs = take(sizes.inputs);
  scratch.outputs = take(sizes.outputs);
  // Rows with no early tiles keep the bias for good.
  std::copy(late_.bias.begin(), late_.bias.end(),
            static_cast<uint32_t*>(scratch.partial_sums));
}

void LinearShare::Run(const LinearCall& call, Scratch& scratch,
                      Exchange* exchange) const {
  if (exchange != nullptr) {
    if (call.columns == 1) return RunSliced(call, scratch, *exchange);
    // Several columns gain more from batching than from starting early.
    exchange->Meet(call.worker);
  }
  if (rows_.size() > 0) RunWhole(call, scratch);
}

void LinearShare::Replicate(const LinearCall& call) const {
  for (int replica = 1; replica < call.replicas; ++replica) {
    std::memmove(OutputAt(call, replica * call.replica_stride),
                 OutputAt(call, 0),
                 rows_.size() * SizeOf(call.output_format.type));
  }
}

void LinearShare::RunWatched(const LinearCall& call, Scratch& scratch,
                             Exchange* exchange) const {
  const ScopedSpan span(SpanLabel::kCompute);
  Run(call, scratch, exchange);
  if (Watching(kWatchSaturation)) ReportSaturation(weights_, rows_, call);
}

void LinearShare::RunSliced(LinearCall call, Scratch& scratch,
                            Exchange& exchange) const {
  constexpr Batch kFirstColumn = {0, 1};
  call.input = exchange.Post(call.worker, call.input);
  const Sweep sweep = NextSweep(scratch.sweep);
  ProductOperands operands;
  SetInput(call, kFirstColumn, own_columns_, scratch, operands);
  operands.output = scratch.partial_sums;
  operands.output_type = weights_.sum.type;
  const auto multiply = [&](const Part& early) {
    operands.initial = early.bias.data();
    early.packed.Multiply(operands, 1, sweep);
  };
  multiply(early_[0]);
  exchange.Await(call.worker);
  multiply(early_[1]);
  exchange.Collect(call.worker);
  // Even a worker with no rows has waited: its caller relies on that.
  if (rows_.size() == 0) return;

  SetInput(call, kFirstColumn, read_columns_, scratch, operands);
  operands.initial = scratch.partial_sums;
  Finish(call, kFirstColumn, late_.packed, sweep, scratch, operands);
  Replicate(call);
}

void LinearShare::RunWhole(const LinearCall& call, Scratch& scratch) const {
  for (Batch batch; batch.first < call.columns; batch.first += batch.size) {
    batch.size = std::min(call.columns - batch.first, kColumnsAtOnce);
    ProductOperands operands;
    SetInput(call, batch, {0, weights_.matrix.cols}, scratch, operands);
    operands.initial = whole_.bias.data();
    Finish(call, batch, whole_.packed, NextSweep(scratch.sweep), scratch,
           operands);
  }
  Replicate(call);
}

void LinearShare::SetInput(const LinearCall& call, Batch batch, Range columns,
                           Scratch& scratch, ProductOperands& operands) const {
  const NumberFormat format = weights_.input;
  if (scratch.inputs == nullptr) {
    operands.input = InputAt(call, format, batch.first * call.input_stride);
    operands.input_stride = call.input_stride;
    return;
  }
  operands.input = scratch.inputs;
  operands.input_stride = weights_.matrix.cols;
  for (ptrdiff_t b = 0; b < batch.size; ++b) {
    const ptrdiff_t from =
        (batch.first + b) * call.input_stride + columns.begin;
    ToFloats(format, InputAt(call, format, from), columns.size(),
             &scratch.inputs[b * operands.input_stride + columns.begin]);
  }
}

void LinearShare::Finish(const LinearCall& call, Batch batch,
                         const PackedRows& packed, Sweep sweep,
                         Scratch& scratch, ProductOperands& operands) const {
  const NumberFormat format = call.output_format;
  operands.relu = call.relu;
  if (scratch.outputs == nullptr || format.type == ElementType::kFloat32) {
    operands.output = OutputAt(call, batch.first * call.output_stride);
    operands.output_stride = call.output_stride;
    const int shift = weights_.sum.fraction_bits - format.fraction_bits;
    const bool narrow = format.type == ElementType::kFixed16;
    operands.output_type = narrow ? format.type : weights_.sum.type;
    operands.shift = narrow ? shift : 0;
    packed.Multiply(operands, batch.size, sweep);
    if (narrow || (format.type == weights_.sum.type && shift == 0)) return;
    for (ptrdiff_t b = 0; b < batch.size; ++b) {
      RescaleInPlace(OutputAt(call, (batch.first + b) * call.output_stride),
                     rows_.size(), shift, format.type);
    }
    return;
  }
  operands.output = scratch.outputs;
  operands.output_stride = rows_.size();
  packed.Multiply(operands, batch.size, sweep);
  for (ptrdiff_t b = 0; b < batch.size; ++b) {
    FromFloats(&scratch.outputs[b * rows_.size()], rows_.size(), format,
               OutputAt(call, (batch.first + b) * call.output_stride));
  }
}

// The worker's first row, in the column that starts at element `offset`.
char* LinearShare::OutputAt(const LinearCall& call, ptrdiff_t offset) const {
  return static_cast<char*>(call.output) +
         (offset + rows_.begin) *
             static_cast<ptrdiff_t>(SizeOf(call.output_format.type));
}

}  // namespace sparse_matmul::internal
