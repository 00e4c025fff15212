// Orders a step's instructions for an in-order core, at compile time.
//
// A small ARM core is fast only if loads and multiplications alternate, each a
// few cycles after what it needs. A step is too short for that on its own, so
// steps overlap: this is modulo scheduling, for a Cortex-A55. Big cores reorder
// instructions anyway.

#ifndef NUMERICS_KERNELS_NEON_SCHEDULE_H_
#define NUMERICS_KERNELS_NEON_SCHEDULE_H_

#include "numerics/kernels/generic/prelude.h"
#include "numerics/kernels/neon/program.h"

namespace sparse_matmul::internal::neon {

// A round of the loop works on three steps, each at its own stage.
enum Stage {
  kAhead,   // The indices of the next step, which may not exist.
  kMain,    // The step that the round is counted for.
  kBehind,  // The end of the step before.
  kStages,
};

struct Schedule {
  int size = 0;
  // The ops of a round. Only the first `overlap` can be behind.
  int order[Program::kMaxOps] = {};
  int overlap = 0;
  // By op: its stage, and the last that needs its result.
  int stage[Program::kMaxOps] = {};
  int last_use[Program::kMaxOps] = {};
};

class Scheduler {
 public:
  static constexpr Schedule Run(const Program& program, Shape shape) {
    const bool integer = !shape.is_float();
    Work work;
    for (int i = 0; i < program.size; ++i) work.Add(program.ops[i]);
    // The first cycle is the branch's.
    for (int period = work.Cycles(integer) + 1;; ++period) {
      for (const Pacing pacing : kPacings) {
        if (program.size > pacing.max_ops) break;
        Scheduler scheduler(program, shape, period);
        if (scheduler.PlaceLoads(pacing) && scheduler.PlaceArithmetic()) {
          return scheduler.Finish();
        }
      }
    }
  }

 private:
  // When loads are due. None suits every step, so each is tried.
  struct Pacing {
    int percent;     // Of the time that the ops before a load need.
    int index_lead;  // Cycles by which an index comes earlier still.
    int max_ops;     // A longer step has little to gain, or too few registers.
  };
  static constexpr Pacing kPacings[] = {
      {105, 8, Program::kMaxOps}, {95, 3, Program::kMaxOps}, {80, 8, 64}};

  // Two ops can start in a cycle, in this order. Both may be scalar.
  enum Unit { kVector, kScalar, kMemory, kUnits };

  static constexpr Unit UnitOf(const Op& op) {
    return op.code >= Code::kJoin      ? kVector
           : op.code >= Code::kAddress ? kScalar
                                       : kMemory;
  }

  // The least time that some ops can take.
  class Work {
   public:
    constexpr void Add(const Op& op) { ++ops_[UnitOf(op)]; }
    constexpr int Cycles(bool integer) const {
      return std::max({ops_[kMemory],
                       ops_[kVector] + (integer ? ops_[kScalar] / 2 : 0),
                       (ops_[kVector] + ops_[kScalar] + ops_[kMemory]) / 2});
    }

   private:
    int ops_[kUnits] = {};
  };

  // A sum or a pointer, which passes from step to step in one register.
  struct Variable {
    int first_use = std::numeric_limits<int>::max() / 2;
    int last_use = 0;
    int ready = 0;
  };

  struct Cycle {
    int ops[2] = {};
    int size = 0;
    int by_unit[kUnits] = {};
  };

  static constexpr int kMaxPeriod = 160;

  constexpr Scheduler(const Program& program, Shape shape, int period)
      : program_(program),
        integer_(!shape.is_float()),
        offsets_in_registers_(shape.offsets_in_registers()),
        period_(period) {}

  // With the scalar ops that serve them. Each waits until it is due, or their
  // results would fill the registers.
  constexpr bool PlaceLoads(Pacing pacing) {
    Work before;
    for (int i = 0; i < program_.size; ++i) {
      const Op& op = program_.ops[i];
      int due = 0;
      if (UnitOf(op) == kMemory || op.code == Code::kCountDown) {
        due = kMain * period_ + before.Cycles(integer_) * pacing.percent / 100;
        if (op.code == Code::kLoadIndex) due -= pacing.index_lead;
      } else if (i + 1 == program_.size && integer_ &&
                 HasRoom(period_ - 2, op)) {
        due = kBehind * period_ - 2;  // No multiplication could use that cycle.
      }
      if (UnitOf(op) != kVector && !Place(i, std::max(due, 0))) return false;
      before.Add(op);
    }
    return true;
  }

  constexpr bool PlaceArithmetic() {
    for (int i = 0; i < program_.size; ++i) {
      if (UnitOf(program_.ops[i]) == kVector && !Place(i, 0)) return false;
    }
    return true;
  }

  // Starts op `i` in the first free cycle from `time` on in which it is ready.
  // Fails if the period is too short.
  constexpr bool Place(int i, int time) {
    const Op& op = program_.ops[i];
    const Unit unit = UnitOf(op);
    // A result that outlived a round would have to be copied.
    int deadline = kStages * period_ - 1;
    for (const int source : {op.a, op.b, op.c}) {
      if (source == kNone) continue;
      time = std::max(time, times_[source] + Latency(program_.ops[source]));
      deadline = std::min(deadline, times_[source] + period_);
    }
    Variable* const variable = VariableOf(op);
    if (variable != nullptr) {
      time = std::max(time, variable->ready);
      if (unit != kMemory) time = std::max(time, variable->last_use + 1);
    }
    while (time <= deadline && !HasRoom(time % period_, op)) ++time;
    if (time > deadline) return false;

    Cycle& cycle = cycles_[time % period_];
    cycle.ops[cycle.size++] = i;
    ++cycle.by_unit[unit];
    times_[i] = time;
    if (variable == nullptr) return true;
    variable->first_use = std::min(variable->first_use, time);
    variable->last_use = std::max(variable->last_use, time);
    if (unit != kMemory) variable->ready = time + Latency(op);
    return variable->ready <= variable->first_use + period_;
  }

  constexpr int Latency(const Op& op) const {
    const Unit unit = UnitOf(op);
    const bool slow_load = unit == kMemory && (offsets_in_registers_ ||
                                               op.column > 0 || op.by_index);
    return unit == kVector || slow_load ? 4 : 3;
  }

  // Results must come in order, but for those of float multiplications. So the
  // branch, which starts cycle 0, waits for the others, and a quick scalar op
  // cannot follow an integer multiplication in its cycle.
  constexpr bool HasRoom(int number, const Op& op) const {
    const Cycle& cycle = cycles_[number];
    const Unit unit = UnitOf(op);
    if (cycle.size == (number == 0 ? 1 : 2)) return false;
    if (unit != kScalar && cycle.by_unit[unit] > 0) return false;
    if (unit == kVector && !integer_) return true;
    if (unit == kVector && (number == 0 || cycle.by_unit[kScalar] > 0)) {
      return false;
    }
    return number + Latency(op) <= period_ + 1;
  }

  constexpr Variable* VariableOf(const Op& op) {
    switch (op.code) {
      case Code::kLoadIndex:
      case Code::kLoadNext:
      case Code::kAdvanceIndices:
        return &variables_[kMaxSums];
      case Code::kLoadWeights:
      case Code::kAdvanceWeights:
        return &variables_[kMaxSums + 1];
      default:
        return op.sum == kNone ? nullptr : &variables_[op.sum];
    }
  }

  constexpr Schedule Finish() const {
    Schedule schedule;
    for (int number = 0; number < period_; ++number) {
      const Cycle& cycle = cycles_[number];
      const bool swap =
          cycle.size == 2 && UnitOf(program_.ops[cycle.ops[0]]) >
                                 UnitOf(program_.ops[cycle.ops[1]]);
      for (int k = 0; k < cycle.size; ++k) {
        const int i = cycle.ops[swap ? 1 - k : k];
        const int stage = times_[i] / period_;
        schedule.order[schedule.size++] = i;
        schedule.stage[i] = stage;
        if (stage == kBehind) schedule.overlap = schedule.size;
        const Op& op = program_.ops[i];
        for (const int source : {op.a, op.b, op.c}) {
          if (source == kNone) continue;
          schedule.last_use[source] =
              std::max(schedule.last_use[source], stage);
        }
      }
    }
    return schedule;
  }

  const Program& program_;
  const bool integer_;
  const bool offsets_in_registers_;
  const int period_;
  Cycle cycles_[kMaxPeriod];
  int times_[Program::kMaxOps] = {};  // From the start of stage kAhead.
  Variable variables_[kMaxSums + 2];
};

}  // namespace sparse_matmul::internal::neon

#endif  // NUMERICS_KERNELS_NEON_SCHEDULE_H_
