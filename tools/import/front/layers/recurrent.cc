#include "tools/import/front/layers/recurrent.h"

#include <algorithm>
#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "layers/limits.h"
#include "numerics/platform/errors.h"
#include "numerics/platform/status_macros.h"
#include "tools/import/front/layers/indexing.h"
#include "tools/import/front/time/frames.h"
#include "tools/import/front/time/time_axis.h"
#include "tools/import/front/time/traced_length.h"

namespace sparse_matmul::internal::importer {
namespace {

// As `Cell::Run`, but the state waits for the first frame of `x`.
absl::StatusOr<Elements> RunOnceBegun(const Context& context, const Cell& cell,
                                      const Tensor& x, const Elements& products,
                                      Cell::Memory& memory) {
  const int64_t late =
      x.has_time_on(0) ? -x.time.value_or(TimeAxis{}).before : 0;
  if (late == 0) return cell.Run(products, memory);
  // The frames ahead of this one begin a step later than the others.
  const auto middle =
      products.begin() +
      late % x.frames() * (static_cast<int64_t>(products.size()) / x.frames());
  const Elements parts[] = {{products.begin(), middle},
                            {middle, products.end()}};
  Elements all;
  for (const int part : {0, 1}) {
    if (parts[part].empty()) continue;
    const Cell::Memory previous = memory;
    SM_ASSIGN_OR_RETURN(const Elements some, cell.Run(parts[part], memory));
    all.insert(all.end(), some.begin(), some.end());
    const int64_t steps = late / x.frames() + 1 - part;
    if (steps == 0) continue;
    const Elements begun = HasRunFor(context, steps);
    memory = {context.emitter.Choose(begun, memory.hidden, previous.hidden),
              context.emitter.Choose(begun, memory.cell, previous.cell)};
  }
  return all;
}

// Runs the cell over `x`, and returns every hidden state.
absl::StatusOr<Elements> RunAlong(const Context& context, const Cell& cell,
                                  const Tensor& x, Cell::Memory& memory) {
  // Along the time axis, what the model does not carry is carried here.
  const auto carry = [&](const char* suffix, Elements& part) {
    if (x.has_time_on(0)) RequireCarried(context, part);
    if (!x.has_time_on(0) || part.empty() || !AllConstant(part)) {
      return Elements();
    }
    RecordKeptState(context);
    part = context.emitter.AddState(suffix, part);
    return part;
  };
  const bool has_own_state = !AllConstant(memory.hidden) &&
                             (memory.cell.empty() || !AllConstant(memory.cell));
  const Elements hidden_state = carry(cell.names().hidden, memory.hidden);
  const Elements cell_state = carry(cell.names().cell, memory.cell);
  if (!has_own_state) {
    if (x.shape[0] == 1 && !x.has_time_on(0) && !x.is_constant())
      RecordMissingHistory(context, x);
    context.Note(
        x.has_time_on(0)
            ? "keeps its state from step to step"
            : "has a sequence of fixed length and no state input, so it "
              "starts afresh at each step");
  }
  SM_ASSIGN_OR_RETURN(const Elements products,
                      cell.MultiplyInput(x.elements()));
  const Cell::Memory previous = memory;
  SM_ASSIGN_OR_RETURN(Elements all,
                      RunOnceBegun(context, cell, x, products, memory));
  if (!hidden_state.empty())
    context.emitter.SetNext(hidden_state, memory.hidden);
  if (!cell_state.empty()) context.emitter.SetNext(cell_state, memory.cell);
  context.findings.recurrences.push_back({previous.hidden, memory.hidden});
  context.findings.recurrences.push_back({previous.cell, memory.cell});
  return all;
}

}  // namespace

absl::StatusOr<Tensor> ToSequence(const Context& context, Tensor x,
                                  bool batch_first) {
  if (x.rank() != 3 || x.size() == 0) {
    return Invalid("its input has shape ", ShapeName(x.shape),
                   ", but needs three axes");
  }
  x = AssumeTimeOn(x, batch_first ? 1 : 0);
  if (batch_first) x = Transposed(x, {1, 0, 2});
  if (x.has_time_on(2))
    return NeedsOneFrame("its feature axis is the time axis");
  if (x.time && x.time->axis == 0) {
    context.findings.follows_time = true;
    SM_RETURN_IF_ERROR(RequireOneSequence(x));
    if (x.time->before > 0) {
      return MixesSteps("frames were added to the start of its time axis");
    }
  }
  return x;
}

absl::StatusOr<RecurrentOutputs> Recur(const Context& context, const Tensor& x,
                                       CellOptions options,
                                       Cell::Memory memory) {
  const int64_t batch = x.shape[1];
  const int64_t weights = options.recurrent.rows * options.recurrent.cols;
  const Cell cell(context.emitter, std::move(options));
  // Every step of an unrolled sequence has its own copy of the weights.
  const int64_t cells = x.shape[0] * batch;
  if (!cell.Scans(x.shape[0], batch) &&
      (cells > kMaxNodes || x.shape[0] * weights > kMaxDenseWeights)) {
    return Invalid("its ", cells, " steps are too many to unroll");
  }
  const Shape shape = {x.shape[0], batch, cell.hidden_size()};
  SM_RETURN_IF_ERROR(CheckShape(shape, kMaxDimension));
  if (memory.hidden.empty()) memory.hidden.resize(batch * cell.hidden_size());
  if (memory.cell.empty() && cell.is_lstm())
    memory.cell.resize(batch * cell.size());
  // The last state lacks the frames that follow the last step's. That is only
  // right if it goes on to the next step.
  const bool goes_on = !AllConstant(memory.hidden) && MayWait(context);
  SM_ASSIGN_OR_RETURN(Elements all, RunAlong(context, cell, x, memory));

  RecurrentOutputs outputs{{shape, std::move(all), x.time}, {}};
  // The time axis may also be the batch, of sequences that lie within a frame.
  std::optional<TimeAxis> state_time;
  if (x.time && x.time->axis == 1) {
    state_time = x.time;
    state_time->axis = 0;
  } else if (x.time && x.time->after > 0) {
    if (!goes_on || (x.time->extra() > 0 && !context.findings.waits))
      return outputs;
    context.findings.waits = true;
  }
  for (const Elements* part : {&memory.hidden, &memory.cell}) {
    if (part->empty()) continue;
    Tensor state({batch, static_cast<int64_t>(part->size()) / batch}, *part,
                 state_time);
    state.from_last_step = x.has_time_on(0);
    outputs.final_state.push_back(std::move(state));
  }
  return outputs;
}

absl::StatusOr<RecurrentOutputs> RecurBackwards(const Context& context,
                                                const Tensor& x,
                                                CellOptions options,
                                                Cell::Memory memory) {
  if (x.has_time_on(0)) return NeedsFuture();
  std::vector<int64_t> backwards = Steps(x.shape[0], 1);
  std::reverse(backwards.begin(), backwards.end());
  SM_ASSIGN_OR_RETURN(RecurrentOutputs outputs,
                      Recur(context, TakeIndices(x, 0, backwards),
                            std::move(options), std::move(memory)));
  outputs.sequence = TakeIndices(outputs.sequence, 0, backwards);
  return outputs;
}

}  // namespace sparse_matmul::internal::importer
