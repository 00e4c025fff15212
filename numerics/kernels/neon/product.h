// The product kernels: a loop over strips, between pass.h and the generic
// epilogue.

#ifndef NUMERICS_KERNELS_NEON_PRODUCT_H_
#define NUMERICS_KERNELS_NEON_PRODUCT_H_

#include "numerics/kernels/generic/epilogue.h"
#include "numerics/kernels/generic/prelude.h"
#include "numerics/kernels/neon/isa.h"
#include "numerics/kernels/neon/pass.h"

namespace sparse_matmul::internal::neon {

template <Arithmetic kArithmetic, TileFormat kFormat, int kBatch>
struct TileLoop {
  static constexpr Shape kShape = ShapeOf(kArithmetic, kFormat, kBatch);
};

// What a kernel was called with.
struct Call {
  const Strips& strips;
  const ProductOperands& operands;
  int first_column;
};

// `Epilogue::Finish`, in one copy for all the kernels that share its shape.
template <typename Epilogue, int kBatch, int kRows, int kLaneRows,
          typename Index>
__attribute__((noinline)) void SharedFinish(const Call& call,
                                            const typename Epilogue::Sums* sums,
                                            size_t slot, const Index* rows,
                                            size_t skip) {
  Epilogue(call.strips, call.operands, call.first_column)
      .template Finish<kBatch, kRows, kLaneRows>(sums, slot, rows, skip);
}

template <Arithmetic kArithmetic, typename Index, TileFormat kFormat,
          int kBatch>
class Product {
 public:
  static void Run(const Strips& strips, const ProductOperands& operands,
                  int first_column) {
    asm volatile("" ::: "memory");  // The compiler cannot see a pass's loads.
    const Call call = {strips, operands, first_column};
    const ptrdiff_t stride = operands.input_stride * kShape.input_bytes();
    const char* input =
        static_cast<const char*>(operands.input) + first_column * stride;
    const auto* weights = static_cast<const char*>(strips.weights);
    size_t slot = strips.first_slot;
    const auto* steps = static_cast<const Index*>(strips.indices);
    for (int left = strips.count; left > 0; --left) {
      const Index* rows = steps + kLayout.lanes;
      const Index* indices = rows + kLayout.lanes;
      const size_t longest = steps[0];
      for (size_t row = 0; row < kStepRows; row += kRows, slot += kRows) {
        if constexpr (kRows < kStepRows) asm("" : "+r"(row));  // Not unrolled.
        const size_t lane = row / kLayout.height;
        Register sums[kShape.sums()] = {};
        if (steps[lane] > 0) {
          Pass<Loop, Index>::Run(
              steps[lane],
              weights + row * kShape.group_cols() * kShape.weight_bytes(),
              indices + lane * kLayout.depth, input, stride, sums);
        }
        Vector totals[kVectors];
        Total(sums, totals);
        Finish(call, totals, slot, rows + lane, row % kLayout.height);
      }
      weights += longest * kShape.step_bytes();
      steps = indices + longest * kLayout.step_indices();
    }
  }

 private:
  using Loop = TileLoop<kArithmetic, kFormat, kBatch>;
  static constexpr Shape kShape = Loop::kShape;
  static constexpr TileLayout kLayout = kShape.layout;
  static constexpr size_t kStepRows = kLayout.step_rows();
  static_assert(kShape.step_bytes() == StepBytes(kFormat, TypeOf(kArithmetic)));
  static constexpr int kRows = kShape.pass_rows();
  static constexpr int kChains = kShape.chains();
  static constexpr int kVectors =
      (kRows * kBatch + kWordsInVector - 1) / kWordsInVector;

  using Sum = std::conditional_t<kShape.is_float(), float, int32_t>;
  using Vector =
      std::conditional_t<kShape.is_float(), Neon::Floats, Neon::Ints>;
  using Half = typename Vector::Half;

  // Adds up the parts, the chains, and then the words of each row. Any spare
  // words in the last vector are meaningless.
  static SM_INLINE void Total(const Register* sums, Vector* totals) {
    constexpr int kInChain = kShape.sums() / kShape.parts() / kChains;
    Half v[kInChain];
    SM_UNROLL
    for (int i = 0; i < kChains * kInChain; ++i) {
      const auto sum =
          reinterpret_cast<Half>(JoinParts(sums + i * kShape.parts()));
      v[i % kInChain] = i < kInChain ? sum : Neon::Add(v[i % kInChain], sum);
    }
    AddWithinRows<kInChain, kShape.row_words()>(v);
    SM_UNROLL
    for (int i = 0; i < kVectors; ++i) {
      totals[i] = {v[2 * i], v[(2 * i + 1) % kInChain]};
    }
  }

  static SM_INLINE Register JoinParts(const Register* parts) {
    if constexpr (kShape.is_int8x16()) {
      const uint32x4_t high = vreinterpretq_u32_s32(parts[1]) << 8;
      return Neon::Add(parts[0], vreinterpretq_s32_u32(high));
    } else {
      return parts[0];
    }
  }

  template <int kCount, int kRowWords>
  static SM_INLINE void AddWithinRows(Half* v) {
    if constexpr (kRowWords > 1) {
      SM_UNROLL
      for (int i = 0; i < kCount; i += 2) {
        v[i / 2] = Neon::AddPairs(v[i], v[(i + 1) % kCount]);
      }
      AddWithinRows<(kCount + 1) / 2, kRowWords / 2>(v);
    }
  }

  // The ending is chosen for each pass. A loop for each would be too much code.
  template <typename... Arguments>
  static SM_INLINE void Finish(const Call& call, Arguments... arguments) {
    if constexpr (kShape.is_float()) {
      FinishAs<Ending::kAsItIs>(call, arguments...);
    } else if constexpr (kShape.is_int8()) {
      FinishAs<Ending::kScaled>(call, arguments...);
    } else if constexpr (kShape.is_int8x16()) {
      FinishAs<Ending::kCorrected>(call, arguments...);
    } else if (call.operands.row_scales != nullptr) {
      FinishAs<Ending::kScaled>(call, arguments...);
    } else if (call.operands.output_type == ElementType::kFixed16) {
      FinishAs<Ending::kFixed16>(call, arguments...);
    } else {
      FinishAs<Ending::kAsItIs>(call, arguments...);
    }
  }

  template <Ending kEnding>
  static SM_INLINE void FinishAs(const Call& call, const Vector* totals,
                                 size_t slot, const Index* rows, size_t skip) {
    using ThisEpilogue = Epilogue<Neon, Sum, kEnding>;
    constexpr int kLaneRows = std::min(kRows, kLayout.height);
    // Only a pass over small tiles is so short that a call would show.
    if constexpr (kBatch == 1 && sizeof(Index) == 2 && kLayout.height < 16 &&
                  kRows <= 16) {
      ThisEpilogue(call.strips, call.operands, call.first_column)
          .template Finish<kBatch, kRows, kLaneRows>(totals, slot, rows, skip);
    } else {
      SharedFinish<ThisEpilogue, kBatch, kRows, kLaneRows>(call, totals, slot,
                                                           rows, skip);
    }
  }
};

}  // namespace sparse_matmul::internal::neon

#endif  // NUMERICS_KERNELS_NEON_PRODUCT_H_
