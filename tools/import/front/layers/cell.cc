#include "tools/import/front/layers/cell.h"

#include <algorithm>
#include <cstdint>
#include <tuple>
#include <utility>
#include <vector>

#include "layers/model/ops/operations.h"
#include "numerics/platform/status_macros.h"

namespace sparse_matmul::internal::importer {
namespace {

constexpr BinaryFunction kAdd = BinaryFunction::kAdd;
constexpr BinaryFunction kSubtract = BinaryFunction::kSubtract;
constexpr BinaryFunction kMultiply = BinaryFunction::kMultiply;

// From here on, clamping a cell does not change its tanh.
constexpr float kTanhIsOne = 7.9F;

Elements Within(Emitter& emitter, const Elements& x, Interval range) {
  return range.is_all() ? x : Clip(emitter, x, range.low, range.high);
}

// Takes the last `rows` rows out of `weights`.
Weights SplitOffRows(int64_t rows, Weights& weights) {
  Weights last{
      1,
      rows,
      weights.cols,
      {weights.values.end() - rows * weights.cols, weights.values.end()},
      {}};
  weights.rows -= rows;
  weights.values.resize(weights.rows * weights.cols);
  if (!weights.bias.empty()) {
    last.bias.assign(weights.bias.end() - rows, weights.bias.end());
    weights.bias.resize(weights.rows);
  }
  return last;
}

}  // namespace

int CountGates(CellKind kind) {
  if (kind == CellKind::kRnn) return 1;
  return kind == CellKind::kLstm ? 4 : 3;
}

std::vector<Activation> UsualActivations(CellKind kind) {
  const Activation sigmoid = ActivationNamed("Sigmoid");
  const Activation tanh = ActivationNamed("Tanh");
  if (kind == CellKind::kRnn) return {tanh};
  if (kind == CellKind::kLstm) return {sigmoid, tanh, tanh};
  return {sigmoid, tanh};
}

Cell::Cell(Emitter& emitter, CellOptions options)
    : emitter_(&emitter),
      options_(std::move(options)),
      size_(options_.input.rows / CountGates(options_.kind)) {
  if (options_.kind == CellKind::kGruResetBefore) {
    candidate_ = SplitOffRows(size_, options_.recurrent);
  }
  if (options_.peepholes == Elements(3 * size_)) options_.peepholes.clear();
  const std::vector<Activation> usual = UsualActivations(options_.kind);
  if (options_.activations.empty()) options_.activations = usual;
  const bool has_usual =
      std::equal(usual.begin(), usual.end(), options_.activations.begin(),
                 [](const Activation& a, const Activation& b) {
                   return a.function == b.function;
                 });
  fused_ = (is_lstm() || options_.kind == CellKind::kGruResetAfter) &&
           has_usual && options_.peepholes.empty() && !options_.clip &&
           !options_.couples_gates &&
           std::min(-options_.cell_range.low, options_.cell_range.high) >=
               kTanhIsOne;
}

absl::StatusOr<Elements> Cell::MultiplyInput(const Elements& x) const {
  SM_ASSIGN_OR_RETURN(const Elements share,
                      emitter_->Multiply(options_.input, x, names().input));
  return Within(*emitter_, share, options_.input_range);
}

absl::StatusOr<Cell::Memory> Cell::Step(const Elements& x,
                                        const Memory& memory) const {
  SM_ASSIGN_OR_RETURN(
      const Elements h,
      emitter_->Multiply(options_.recurrent, memory.hidden, names().recurrent));
  if (options_.kind == CellKind::kRnn) {
    return Memory{Activate(0, emitter_->Apply(kAdd, x, h)), {}};
  }
  if (!is_lstm() && !fused_) return GruStep(x, h, memory.hidden);
  Memory next = fused_ ? FusedStep(x, h, memory)
                       : LstmStep(emitter_->Apply(kAdd, x, h), memory.cell);
  if (options_.projection) {
    SM_ASSIGN_OR_RETURN(next.hidden,
                        emitter_->Multiply(*options_.projection, next.hidden,
                                           names().projection));
  }
  if (fused_) next.cell = Within(*emitter_, next.cell, options_.cell_range);
  next.hidden = Within(*emitter_, next.hidden, options_.hidden_range);
  return next;
}

bool Cell::Scans(int64_t steps, int64_t batch) const {
  // As a product of its own, a larger one can be shared among threads.
  constexpr int64_t kMostWeightsForOneStep = 16384;
  const Weights& weights = options_.recurrent;
  return fused_ && !options_.projection && !emitter_->merges_rows() &&
         options_.cell_range.is_all() && options_.hidden_range.is_all() &&
         (steps > 1 ||
          (batch > 1 && weights.rows * weights.cols <= kMostWeightsForOneStep));
}

absl::StatusOr<Elements> Cell::Run(const Elements& x, Memory& memory) const {
  const auto state = static_cast<int64_t>(memory.hidden.size());
  const int64_t stride = state / hidden_size() * options_.input.rows;
  Elements all;
  if (Scans(static_cast<int64_t>(x.size()) / stride, state / hidden_size())) {
    SM_ASSIGN_OR_RETURN(std::tie(all, memory.cell),
                        emitter_->Recur(options_.recurrent, x, memory.hidden,
                                        memory.cell, names().recurrent));
    memory.hidden.assign(all.end() - state, all.end());
    return all;
  }
  for (auto at = x.begin(); at != x.end(); at += stride) {
    SM_ASSIGN_OR_RETURN(memory, Step({at, at + stride}, memory));
    all.insert(all.end(), memory.hidden.begin(), memory.hidden.end());
  }
  return all;
}

Elements Cell::Gate(const Elements& terms, int gate, int gates,
                    int count) const {
  const int64_t batch = static_cast<int64_t>(terms.size()) / (gates * size_);
  return Pick(
      terms,
      {Steps(batch, gates * size_), {gate * size_}, Steps(count * size_, 1)});
}

Elements Cell::Activate(int activation, const Elements& x) const {
  return options_.activations[activation](
      *emitter_,
      options_.clip ? Clip(*emitter_, x, -*options_.clip, *options_.clip) : x);
}

Cell::Memory Cell::FusedStep(const Elements& x, const Elements& h,
                             const Memory& memory) const {
  const int64_t batch =
      static_cast<int64_t>(memory.hidden.size()) / hidden_size();
  Memory next;
  for (int64_t i = 0; i < batch; ++i) {
    const auto item = [&](const Elements& all) {
      const int64_t length = static_cast<int64_t>(all.size()) / batch;
      return Elements(all.begin() + i * length, all.begin() + (i + 1) * length);
    };
    const auto [hidden, cell] =
        is_lstm()
            ? emitter_->Lstm(item(x), item(h), item(memory.cell))
            : std::pair(emitter_->Gru(item(x), item(h), item(memory.hidden)),
                        Elements());
    next.hidden.insert(next.hidden.end(), hidden.begin(), hidden.end());
    next.cell.insert(next.cell.end(), cell.begin(), cell.end());
  }
  return next;
}

absl::StatusOr<Cell::Memory> Cell::GruStep(const Elements& x, const Elements& h,
                                           const Elements& state) const {
  Emitter& e = *emitter_;
  const bool after = options_.kind == CellKind::kGruResetAfter;
  const auto gates = [&](int first, int count) {
    return Activate(0, e.Apply(kAdd, Gate(x, first, 3, count),
                               Gate(h, first, after ? 3 : 2, count)));
  };
  const bool joined = options_.joins_gates;
  const Elements both = joined ? gates(0, 2) : Elements();
  const Elements reset = joined ? Gate(both, 0, 2) : gates(0, 1);
  const Elements update = joined ? Gate(both, 1, 2) : gates(1, 1);
  Elements term = e.Apply(kMultiply, reset, after ? Gate(h, 2, 3) : state);
  if (!after) {
    SM_ASSIGN_OR_RETURN(term, e.Multiply(candidate_, term, names().candidate));
  }
  const Elements candidate = Activate(1, e.Apply(kAdd, Gate(x, 2, 3), term));
  const Elements kept =
      e.Apply(kMultiply, update, e.Apply(kSubtract, state, candidate));
  return Memory{e.Apply(kAdd, candidate, kept), {}};
}

Cell::Memory Cell::LstmStep(const Elements& terms, const Elements& cell) const {
  Emitter& e = *emitter_;

  const auto gate = [&](int i, int peephole, const Elements& seen) {
    if (options_.peepholes.empty()) return Activate(0, Gate(terms, i, 4));
    const int64_t batch = static_cast<int64_t>(seen.size()) / size_;
    const Elements weights =
        Pick(options_.peepholes,
             {Steps(batch, 0), {peephole * size_}, Steps(size_, 1)});
    return Activate(
        0, e.Apply(kAdd, Gate(terms, i, 4), e.Apply(kMultiply, seen, weights)));
  };
  const Elements input = gate(0, 0, cell);
  const Elements forget = options_.couples_gates
                              ? e.Apply(kSubtract, {Element::Number(1)}, input)
                              : gate(1, 2, cell);
  const Elements added =
      e.Apply(kMultiply, input, Activate(1, Gate(terms, 2, 4)));
  const Elements next =
      Within(e, e.Apply(kAdd, e.Apply(kMultiply, forget, cell), added),
             options_.cell_range);
  const Elements output = gate(3, 1, next);
  return {e.Apply(kMultiply, output, options_.activations[2](e, next)), next};
}

}  // namespace sparse_matmul::internal::importer
