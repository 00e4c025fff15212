// The end of a product: from sums in registers to finished rows in memory.

#ifndef NUMERICS_KERNELS_GENERIC_EPILOGUE_H_
#define NUMERICS_KERNELS_GENERIC_EPILOGUE_H_

#include "numerics/kernels/generic/prelude.h"

namespace sparse_matmul::internal {

// What becomes of a sum. Rows are often so short that a branch on this for each
// would show, so the loop over strips is compiled once for each.
enum class Ending {
  kAsItIs,     // Float sums have no other.
  kFixed16,    // Shifted and saturated.
  kScaled,     // By `ProductOperands::row_scales`.
  kCorrected,  // The same, after adding `Strips::corrections`.
};

// The only one, for any weights but fixed16.
template <typename Isa>
constexpr Ending UsualEnding(ElementType weights) {
  if (weights == ElementType::kInt8 && Isa::kInt8Offset != 0)
    return Ending::kCorrected;
  return IsByte(weights) ? Ending::kScaled : Ending::kAsItIs;
}

// Calls `run` with the ending that `operands` ask for, as a constant.
template <typename Isa, ElementType kWeights, typename Function>
SM_INLINE void WithEnding(const ProductOperands& operands, Function run) {
  if constexpr (kWeights == ElementType::kFixed16) {
    if (operands.row_scales != nullptr)
      return run(std::integral_constant<Ending, Ending::kScaled>());
    if (operands.output_type == ElementType::kFixed16)
      return run(std::integral_constant<Ending, Ending::kFixed16>());
  }
  run(std::integral_constant<Ending, UsualEnding<Isa>(kWeights)>());
}

// `Sum` is float or int32_t. It copies what it needs of the operands, which the
// compiler would otherwise reload after every store.
template <typename Isa, typename Sum, Ending kEnding>
class Epilogue {
 public:
  using Ints = typename Isa::Ints;
  using Floats = typename Isa::Floats;
  using Sums = std::conditional_t<std::is_integral_v<Sum>, Ints, Floats>;
  static constexpr int kWords = sizeof(Floats) / sizeof(float);

  SM_INLINE Epilogue(const Strips& strips, const ProductOperands& operands,
                     int first_column)
      : floor_(Isa::Splat(operands.relu ? Total{0} : kLowest)),
        shift_(Isa::Splat(operands.shift)),
        half_shift_(Isa::Splat(std::max(operands.shift - 1, 0))),
        half_mask_(Isa::Splat(operands.shift > 0 ? 1 : 0)),
        initial_(static_cast<const Total*>(operands.initial)),
        corrections_(strips.corrections),
        row_scales_(operands.row_scales),
        column_scales_(kScales ? operands.column_scales + first_column
                               : nullptr),
        output_(static_cast<Output*>(operands.output) +
                first_column * operands.output_stride),
        stride_(operands.output_stride) {}

  // `sums` has `kRows` words for each column of the batch in turn, from `slot`
  // on. They come in lanes of `kLaneRows`, which belong `skip` rows after each
  // of `rows`.
  template <int kBatch, int kRows, int kLaneRows, typename Index>
  SM_INLINE void Finish(const Sums* sums, size_t slot, const Index* rows,
                        size_t skip) const {
    constexpr int kPieceRows = std::min(kLaneRows, kWords);
    constexpr int kPieces = kWords / kPieceRows;
    constexpr int kAll = kBatch * kRows;
    constexpr int kColumnVectors = std::max(kRows / kWords, 1);

    size_t tops[kRows / kLaneRows];
    SM_UNROLL
    for (int lane = 0; lane < kRows / kLaneRows; ++lane) {
      tops[lane] = rows[lane] + skip;
    }
    Totals starts[kColumnVectors] = {};
    Output* column = output_;
    SM_UNROLL
    for (int v = 0; v * kWords < kAll; ++v) {
      const int first = v * kWords;
      const int count = std::min(kPieces, (kAll - first) / kPieceRows);
      void* to[kPieces];
      SM_UNROLL
      for (int i = 0; i < kPieces; ++i) {
        const int word = first + i * kPieceRows;
        const int row = word % kRows;
        if (row == 0 && word > 0 && i < count) column += stride_;
        to[i] = column + tops[row / kLaneRows] + row % kLaneRows;
      }
      if (v < kColumnVectors)
        starts[v] = LoadRows<Totals, kRows>(initial_ + slot + first);
      const Totals total = Isa::Add(Scale<kBatch, kRows>(sums[v], slot, first),
                                    starts[v % kColumnVectors]);
      Store(Isa::Max(floor_, total), to, count);
    }
  }

 private:
  static constexpr bool kScales =
      kEnding == Ending::kScaled || kEnding == Ending::kCorrected;

  // The type to which the initial value is added.
  using Total = std::conditional_t<kScales, float, Sum>;
  using Totals = std::conditional_t<std::is_integral_v<Total>, Ints, Floats>;
  // Stands for any type of the same size.
  using Output =
      std::conditional_t<kEnding == Ending::kFixed16, int16_t, Total>;

  static constexpr Total kLowest =
      std::is_integral_v<Total> ? std::numeric_limits<Total>::min()
                                : -std::numeric_limits<Total>::infinity();

  // Repeats the rows if a vector holds several columns.
  template <typename Vector, int kRows>
  static SM_INLINE Vector LoadRows(const void* by_slot) {
    if constexpr (kRows < kWords) {
      return Isa::template Broadcast<Vector, kRows>(by_slot);
    } else {
      return Isa::template Gather<Vector, 1>({by_slot});
    }
  }

  // `sums` starts at word `first` of the batch.
  template <int kBatch, int kRows>
  SM_INLINE Totals Scale(Sums sums, size_t slot, int first) const {
    if constexpr (kEnding == Ending::kCorrected) {
      sums = Isa::Add(
          sums, LoadRows<Ints, kRows>(corrections_ + slot + first % kRows));
    }
    if constexpr (kScales) {
      static_assert(kRows == 1 || kRows >= kWords);
      const Floats by_column =
          kRows < kWords && kBatch > 1
              ? Isa::template LoadFirst<Floats>(column_scales_, kBatch)
              : Isa::Splat(column_scales_[first / kRows]);
      const auto by_row =
          LoadRows<Floats, kRows>(row_scales_ + slot + first % kRows);
      return Isa::Multiply(Isa::ToFloats(sums),
                           Isa::Multiply(by_row, by_column));
    } else {
      return sums;
    }
  }

  template <int kPieces>
  SM_INLINE void Store(Totals total, void* const (&to)[kPieces],
                       int count) const {
    if constexpr (kEnding == Ending::kFixed16) {
      Isa::ScatterNarrowed(Rescale(total), to, count);
    } else {
      Isa::Scatter(total, to, count);
    }
  }

  // Adds the last bit that is shifted out. Adding a half first could overflow.
  SM_INLINE Ints Rescale(Ints sum) const {
    return Isa::Add(Isa::ShiftRight(sum, shift_),
                    Isa::And(Isa::ShiftRight(sum, half_shift_), half_mask_));
  }

  const Totals floor_;
  const Ints shift_;
  const Ints half_shift_;
  const Ints half_mask_;
  const Total* const initial_;
  const int32_t* const corrections_;
  const float* const row_scales_;
  const float* const column_scales_;
  Output* const output_;
  const ptrdiff_t stride_;
};

}  // namespace sparse_matmul::internal

#endif  // NUMERICS_KERNELS_GENERIC_EPILOGUE_H_
