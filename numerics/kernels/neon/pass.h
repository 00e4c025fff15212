// The inner loop of a product: runs a scheduled program over a strip's steps.

#ifndef NUMERICS_KERNELS_NEON_PASS_H_
#define NUMERICS_KERNELS_NEON_PASS_H_

#include "numerics/kernels/generic/prelude.h"
#include "numerics/kernels/neon/instructions.h"
#include "numerics/kernels/neon/program.h"
#include "numerics/kernels/neon/schedule.h"

namespace sparse_matmul::internal::neon {

// `Loop` is a type with a constant `kShape`.
template <typename Loop>
inline constexpr Program kProgramOf = ProgramWriter(Loop::kShape).program();
template <typename Loop>
inline constexpr Schedule kScheduleOf = Scheduler::Run(kProgramOf<Loop>,
                                                       Loop::kShape);

// Every member ends up in a register.
template <typename Loop, typename Index>
class Pass {
 public:
  // Adds `steps` steps, at least one, to `sums`, which are numbered as in `Op`.
  // `weights` and `indices` start at the pass's first row, and `stride` counts
  // the bytes between columns of `input`. Reads the indices of one step more.
  // A dense pass is given its inputs as `indices`.
  static SM_INLINE void Run(size_t steps, const void* weights,
                            const Index* indices, const void* input,
                            ptrdiff_t stride, Register* sums) {
    Pass pass;
    pass.steps_ = steps;
    pass.weights_ = reinterpret_cast<uintptr_t>(weights);
    pass.indices_ = reinterpret_cast<uintptr_t>(indices);
    pass.input_ = reinterpret_cast<uintptr_t>(input);
    pass.stride_ = stride;

    constexpr int kOverlap = kSchedule.overlap;
    pass.Issue<0, kAhead, kAhead>(sums, Ops<kSize>());
    pass.PassOn<kAhead>(Ops<kSize>());
    pass.Issue<0, kAhead, kMain>(sums, Ops<kOverlap>());
    while (true) {
      pass.Issue<kOverlap, kAhead, kMain>(sums, Ops<kSize - kOverlap>());
      pass.PassOn<kMain>(Ops<kSize>());
      pass.PassOn<kAhead>(Ops<kSize>());
      if (pass.steps_ == 0) break;
      pass.Issue<0, kAhead, kBehind>(sums, Ops<kOverlap>());
    }
    pass.Issue<0, kBehind, kBehind>(sums, Ops<kOverlap>());
  }

 private:
  static constexpr const Shape& kShape = Loop::kShape;
  static constexpr const Schedule& kSchedule = kScheduleOf<Loop>;
  static constexpr Arithmetic kArithmetic = kShape.arithmetic;
  static constexpr bool kOffsetsInRegisters = kShape.offsets_in_registers();
  static constexpr int kSize = kSchedule.size;

  template <int kCount>
  using Ops = std::make_integer_sequence<int, kCount>;

  // Issues the ops from place `kFirst` of a round that are in the given stages.
  template <int kFirst, int kFromStage, int kToStage, int... kPlaces>
  SM_INLINE void Issue([[maybe_unused]] Register* sums,
                       std::integer_sequence<int, kPlaces...> /*places*/) {
    ((IsIn(kSchedule.order[kFirst + kPlaces], kFromStage, kToStage)
          ? Do<kSchedule.order[kFirst + kPlaces]>(sums)
          : void()),
     ...);
  }

  static constexpr bool IsIn(int op, int from_stage, int to_stage) {
    return kSchedule.stage[op] >= from_stage && kSchedule.stage[op] <= to_stage;
  }

  // At the end of a round, hands a stage's results to the next.
  template <int kStage, int... kOps>
  SM_INLINE void PassOn(std::integer_sequence<int, kOps...> /*ops*/) {
    ((kSchedule.stage[kOps] <= kStage && kSchedule.last_use[kOps] > kStage
          ? Copy(kStage, kOps, GivesScalar(kProgramOf<Loop>.ops[kOps].code))
          : void()),
     ...);
  }

  static constexpr bool GivesScalar(Code code) {
    return code == Code::kLoadIndex || code == Code::kAddress;
  }

  SM_INLINE void Copy(int stage, int op, bool scalar) {
    if (scalar) {
      scalars_[stage + 1][op] = scalars_[stage][op];
    } else {
      vectors_[stage + 1][op] = vectors_[stage][op];
    }
  }

  template <int kOp>
  SM_INLINE void Do([[maybe_unused]] Register* sums) {
    constexpr Op kThis = kProgramOf<Loop>.ops[kOp];
    constexpr Code kCode = kThis.code;
    [[maybe_unused]] auto& s = scalars_[kSchedule.stage[kOp]];
    [[maybe_unused]] auto& v = vectors_[kSchedule.stage[kOp]];
    if constexpr (kCode == Code::kMultiplyAdd && kThis.element != kNone) {
      sums[kThis.sum] =
          MultiplyAddByElement<kArithmetic, kThis.half, kThis.element>(
              v[kThis.a], v[kThis.b], sums[kThis.sum]);
    } else if constexpr (kCode == Code::kMultiplyAdd) {
      sums[kThis.sum] = MultiplyAdd<kArithmetic, kThis.half>(
          v[kThis.a], v[kThis.b], sums[kThis.sum]);
    } else if constexpr (kCode == Code::kLoadWeights) {
      v[kOp] = Load<kThis.bytes, kOffsetsInRegisters>(weights_, kThis.at);
    } else if constexpr (kCode == Code::kLoadNext) {
      v[kOp] = Load<kThis.bytes, kOffsetsInRegisters>(indices_, kThis.at);
    } else if constexpr (kThis.by_index) {
      v[kOp] = LoadElement<kThis.bytes, kShape.input_bytes()>(
          input_ + kThis.column * stride_ + kThis.at, s[kThis.a]);
    } else if constexpr (kCode == Code::kLoadInput) {
      v[kOp] = Load<kThis.bytes, kOffsetsInRegisters>(
          s[kThis.a], kThis.column * stride_ + kThis.at);
    } else if constexpr (kCode == Code::kLoadIndex) {
      s[kOp] = LoadIndex<Index, kOffsetsInRegisters>(indices_,
                                                     kThis.at * sizeof(Index));
    } else if constexpr (kCode == Code::kAddress) {
      s[kOp] = AddressOf<kShape.input_bytes()>(input_, s[kThis.a]);
    } else if constexpr (kCode == Code::kAdvanceIndices) {
      constexpr int kCount =
          kShape.dense ? kShape.layout.width : kShape.layout.step_indices();
      indices_ = Increase<kCount * sizeof(Index)>(indices_);
    } else if constexpr (kCode == Code::kAdvanceWeights) {
      weights_ = Increase<kThis.bytes>(weights_);
    } else if constexpr (kCode == Code::kCountDown) {
      steps_ = Increase<-1>(steps_);
    } else if constexpr (kCode == Code::kJoin) {
      v[kOp] = Join<kThis.bytes>(v[kThis.a], v[kThis.b]);
    } else if constexpr (kCode == Code::kWiden) {
      v[kOp] = Widen<kArithmetic>(v[kThis.a]);
    } else if constexpr (kCode == Code::kRepeat) {
      v[kOp] = Repeat<kThis.element>(v[kThis.a]);
    } else if constexpr (kCode == Code::kNibbles) {
      v[kOp] = Nibbles<kThis.half>(v[kThis.a]);
    } else if constexpr (kCode == Code::kPick) {
      v[kOp] = Pick(v[kThis.a], v[kThis.b]);
    } else if constexpr (kCode == Code::kPartBytes) {
      v[kOp] = PartBytes(v[kThis.a]);
    } else if constexpr (kCode == Code::kSignLowBytes) {
      v[kOp] = SignLowBytes(v[kThis.a]);
    } else if constexpr (kCode == Code::kMultiply) {
      v[kOp] = Multiply<kThis.half>(v[kThis.a], v[kThis.b]);
    } else if constexpr (kCode == Code::kMultiplyMore) {
      v[kOp] = MultiplyMore<kThis.half>(v[kThis.a], v[kThis.b], v[kThis.c]);
    } else {
      sums[kThis.sum] = AddPairs(v[kThis.a], sums[kThis.sum]);
    }
  }

  uintptr_t steps_;
  uintptr_t weights_;
  uintptr_t indices_;
  uintptr_t input_;
  ptrdiff_t stride_;
  // The result of each op, for the step that is at each stage.
  uintptr_t scalars_[kStages][kSize];
  Register vectors_[kStages][kSize];
};

}  // namespace sparse_matmul::internal::neon

#endif  // NUMERICS_KERNELS_NEON_PASS_H_
