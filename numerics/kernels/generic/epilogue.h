// The end of a product: from sums in registers to finished rows in memory.

#ifndef NUMERICS_KERNELS_GENERIC_EPILOGUE_H_
#define NUMERICS_KERNELS_GENERIC_EPILOGUE_H_

#include "numerics/kernels/generic/prelude.h"

namespace sparse_matmul::internal {

// What becomes of a sum. Rows are often so short that a branch on this for each
// would show, so the loop over strips is compiled once for each.
enum class Ending {
  kAsItIs,   // Float sums have no other.
  kFixed16,  // Shifted and saturated.
  kOther,    // Shifted into a fixed32, or scaled into a float.
};

// `Sum` is float or int32_t. It copies what it needs of the operands, which the
// compiler would otherwise reload after every store.
template <typename Isa, typename Sum, Ending kEnding>
class Epilogue {
 public:
  static constexpr bool kFixed = std::is_integral_v<Sum>;
  using Ints = typename Isa::Ints;
  using Vector = std::conditional_t<kFixed, Ints, typename Isa::Floats>;

  explicit SM_INLINE Epilogue(const ProductOperands& operands)
      : floor_(Isa::Splat(operands.relu ? Sum{0} : kLowest)),
        shift_(Isa::Splat(operands.shift)),
        half_shift_(Isa::Splat(std::max(operands.shift - 1, 0))),
        half_mask_(Isa::Splat(operands.shift > 0 ? 1 : 0)),

        output_(static_cast<Output*>(operands.output)),
        stride_(operands.output_stride),
        scale_(absl::bit_cast<float>((127 - operands.shift) << 23)),
        to_float_(operands.output_type == ElementType::kFloat32) {}

  // `sums` has `kRows` words for each column of the batch in turn. They come
  // in lanes of `kLaneRows`, which belong `skip` rows after each of `rows`.
  template <int kBatch, int kRows, int kLaneRows, typename Index>
  SM_INLINE void Finish(const Vector* sums, const Sum* initial,
                        const Index* rows, size_t skip) const {
    constexpr int kPieceRows = std::min(kLaneRows, kWordsInVector);
    constexpr int kPieces = kWordsInVector / kPieceRows;
    constexpr int kWords = kBatch * kRows;
    constexpr int kColumnVectors = std::max(kRows / kWordsInVector, 1);

    size_t tops[kRows / kLaneRows];
    SM_UNROLL
    for (int lane = 0; lane < kRows / kLaneRows; ++lane) {
      tops[lane] = rows[lane] + skip;
    }
    Vector starts[kColumnVectors] = {};
    Output* column = output_;
    SM_UNROLL
    for (int v = 0; v * kWordsInVector < kWords; ++v) {
      const int first = v * kWordsInVector;
      const int count = std::min(kPieces, (kWords - first) / kPieceRows);

      void* to[kPieces];
      SM_UNROLL
      for (int i = 0; i < kPieces; ++i) {
        const int word = first + i * kPieceRows;
        const int row = word % kRows;
        if (row == 0 && word > 0 && i < count) column += stride_;

        to[i] = column + tops[row / kLaneRows] + row % kLaneRows;
      }
      if constexpr (kRows < kWordsInVector) {
        if (v == 0) starts[0] = Isa::template Broadcast<Vector, kRows>(initial);
      } else if (v < kColumnVectors) {
        starts[v] = Isa::template Gather<Vector, 1>({initial + first});
      }
      Store(Isa::Max(floor_, Isa::Add(sums[v], starts[v % kColumnVectors])), to,
            count);
    }
  }

 private:
  // Stands for any type of the same size.
  using Output = std::conditional_t<kEnding == Ending::kFixed16, int16_t, Sum>;

  static constexpr Sum kLowest = kFixed ? std::numeric_limits<Sum>::min()
                                        : -std::numeric_limits<Sum>::infinity();

  template <int kPieces>
  SM_INLINE void Store(Vector sum, void* const (&to)[kPieces],
                       int count) const {
    if constexpr (kEnding == Ending::kAsItIs) {
      Isa::Scatter(sum, to, count);
    } else if constexpr (kEnding == Ending::kFixed16) {
      Isa::ScatterNarrowed(Rescale(sum), to, count);
    } else if (to_float_) {
      Isa::Scatter(Isa::Multiply(Isa::ToFloats(sum), Isa::Splat(scale_)), to,
                   count);
    } else {
      Isa::Scatter(Rescale(sum), to, count);
    }
  }

  // Adds the last bit that is shifted out. Adding a half first could overflow.
  SM_INLINE Ints Rescale(Ints sum) const {
    return Isa::Add(Isa::ShiftRight(sum, shift_),
                    Isa::And(Isa::ShiftRight(sum, half_shift_), half_mask_));
  }

  const Vector floor_;
  const Ints shift_;
  const Ints half_shift_;
  const Ints half_mask_;

  Output* const output_;
  const ptrdiff_t stride_;
  const float scale_;
  const bool to_float_;
};

}  // namespace sparse_matmul::internal

#endif  // NUMERICS_KERNELS_GENERIC_EPILOGUE_H_
