// The product kernel, for every ISA, weight type, tile format and batch size.

#ifndef NUMERICS_KERNELS_GENERIC_PRODUCT_H_
#define NUMERICS_KERNELS_GENERIC_PRODUCT_H_

#include "numerics/kernels/generic/prelude.h"

namespace sparse_matmul::internal {

// `Weight` is float, bfloat16, fp16 or int16_t. See tiles.h for the layout.
template <typename Isa, typename Weight, typename Index, TileFormat kFormat,
          int kBatch>
class Product {
 public:
  static void Run(const Strips& strips, const ProductOperands& operands) {
    const Product product(operands);
    const auto* weights = static_cast<const Weight*>(strips.weights);
    const auto* indices = static_cast<const Index*>(strips.indices);
    for (int left = strips.count; left > 0; --left) {
      const size_t steps = indices[0];
      const Index* rows = indices + 1;
      const Index* cols = rows + kLayout.lanes;
      for (int row = 0; row < kLayout.step_rows(); row += kPassRows) {
        const int lane = row / kLayout.height;
        product.Pass(steps, weights + row * kGroupCols,
                     cols + lane * kLayout.depth, rows + lane,
                     row % kLayout.height);
      }
      weights += steps * kLayout.step_weights();
      indices = cols + steps * kLayout.step_indices();
    }
  }

 private:
  static constexpr bool kFixed = std::is_same_v<Weight, int16_t>;
  using Input = std::conditional_t<kFixed, int16_t, float>;
  using Sum = std::conditional_t<kFixed, int32_t, float>;
  using Vector =
      std::conditional_t<kFixed, typename Isa::Ints, typename Isa::Floats>;

  static constexpr ElementType kType =
      kFixed ? ElementType::kFixed16 : ElementType::kFloat32;
  static constexpr TileLayout kLayout = LayoutOf(kFormat, kType);
  static constexpr int kInputsInVector = kWordsInVector * InputsInWord(kType);
  static constexpr int kGroupCols = kLayout.row_words * InputsInWord(kType);
  static constexpr int kGroups = kLayout.step_cols() / kGroupCols;

  // A pass over a strip computes the rows whose sums fit in registers: all of
  // them for one column, and two vectors' worth for a batch.
  static constexpr int kPassRows = kBatch == 1 || kLayout.height == 1
                                       ? kLayout.step_rows()
                                       : 2 * kWordsInVector / kLayout.row_words;
  static constexpr int kVectors =
      kPassRows * kLayout.row_words / kWordsInVector;

  // A float addition takes several cycles, so a pass with few sums keeps a set
  // of them for each of several groups.
  static constexpr int kChains =
      kFixed ? 1 : std::clamp(8 / (kVectors * kBatch), 1, kGroups);

  // A finished vector of sums is stored as this many runs of adjacent rows.
  static constexpr int kPieces = std::max(kWordsInVector / kLayout.height, 1);

  // Copies the operands, since the compiler must otherwise reload them after
  // each store.
  explicit SM_INLINE Product(const ProductOperands& operands)
      : operands_(operands), floor_(Floor(operands.relu)) {}

  static SM_INLINE Vector Floor(bool relu) {
    using Limits = std::numeric_limits<Sum>;
    return Isa::Splat(relu     ? Sum{0}
                      : kFixed ? Limits::min()
                               : -Limits::infinity());
  }

  // `rows` and `cols` start at the first lane of the pass, and the pass starts
  // `skip` rows into that lane.
  SM_INLINE void Pass(size_t steps, const Weight* weights, const Index* cols,
                      const Index* rows, int skip) const {
    Vector sums[kBatch][kChains][kVectors] = {};
    for (; steps > 0; --steps) {
      SM_UNROLL
      for (int group = 0; group < kGroups; ++group) {
        SM_UNROLL
        for (int v = 0; v < kVectors; ++v) {
          const Vector w =
              LoadWeights(weights + group * kGroupCols * kLayout.step_rows() +
                          v * kInputsInVector);
          SM_UNROLL
          for (int b = 0; b < kBatch; ++b) {
            Vector& sum = sums[b][group % kChains][v];
            sum = Isa::MultiplyAdd(w, LoadInputs(b, cols, group, v), sum);
          }
        }
      }
      weights += kLayout.step_weights();
      cols += kLayout.step_indices();
    }
    SM_UNROLL
    for (int b = 0; b < kBatch; ++b) Finish(sums[b], b, rows, skip);
  }

  static SM_INLINE Vector LoadWeights(const Weight* weights) {
    if constexpr (std::is_arithmetic_v<Weight>) {
      return Isa::template Gather<Vector, 1>({weights});
    } else {
      return Isa::Widen(weights);
    }
  }

  // The inputs of column `b` that meet vector `v` of a group of weights.
  SM_INLINE Vector LoadInputs(int b, const Index* cols, int group,
                              int v) const {
    const Input* input =
        static_cast<const Input*>(operands_.input) + b * operands_.input_stride;
    if constexpr (kFormat == TileFormat::k1x16) {
      return Isa::template Gather<Vector, 1>(
          {input + cols[0] + v * kInputsInVector});
    } else if constexpr (kLayout.height == 1) {
      constexpr int kTiles = kInputsInVector / kLayout.width;
      constexpr int kTilesInRow = kGroupCols / kLayout.width;
      const void* tiles[kTiles];
      SM_UNROLL
      for (int i = 0; i < kTiles; ++i) {
        const int lane = (v * kTiles + i) / kTilesInRow;
        tiles[i] = input + cols[lane * kLayout.depth + group + i % kTilesInRow];
      }
      return Isa::template Gather<Vector>(tiles);
    } else if constexpr (kLayout.width == 1 && kFixed) {
      return Isa::BroadcastPair(input + cols[0], input + cols[1]);
    } else if constexpr (kLayout.width == 1) {
      return Isa::template Broadcast<Vector, 1>(input + cols[group]);
    } else {
      const int lane =
          v * kWordsInVector / (kLayout.row_words * kLayout.height);
      return Isa::template Broadcast<Vector, kLayout.row_words>(
          input + cols[lane] + group * kGroupCols);
    }
  }

  // Reduces the sums of column `b` to one word for each row, and stores them.
  SM_INLINE void Finish(Vector (&sums)[kChains][kVectors], int b,
                        const Index* rows, int skip) const {
    Vector(&total)[kVectors] = sums[0];
    SM_UNROLL
    for (int i = kVectors; i < kChains * kVectors; ++i) {
      total[i % kVectors] =
          Isa::Add(total[i % kVectors], sums[i / kVectors][i % kVectors]);
    }
    AddPairs<kVectors, kLayout.row_words>(total);
    SM_UNROLL
    for (int top = 0; top < kPassRows; top += kWordsInVector) {
      size_t at[kPieces];
      SM_UNROLL
      for (int i = 0; i < kPieces; ++i) {
        // A lone row ends up in every word of its vector.
        const int row = (top + i * kLayout.height) % kPassRows;
        at[i] =
            size_t{rows[row / kLayout.height]} + skip + row % kLayout.height;
      }
      Store(total[top / kWordsInVector], b, at);
    }
  }

  // Halves the words of each row, in place, until one is left.
  template <int kCount, int kRowWords>
  static SM_INLINE void AddPairs(Vector* v) {
    if constexpr (kRowWords > 1) {
      constexpr int kHalf = std::max(kCount / 2, 1);
      SM_UNROLL
      for (ptrdiff_t i = 0; i < kHalf; ++i) {
        v[i] = Isa::AddPairs(v[2 * i], v[(2 * i + 1) % kCount]);
      }
      AddPairs<kHalf, kRowWords / 2>(v);
    }
  }

  SM_INLINE void Store(Vector sum, int b, const size_t (&rows)[kPieces]) const {
    const void* initial[kPieces];
    SM_UNROLL
    for (int i = 0; i < kPieces; ++i) {
      initial[i] = static_cast<const Sum*>(operands_.initial) +
                   b * operands_.initial_stride + rows[i];
    }
    sum =
        Isa::Max(floor_, Isa::Add(sum, Isa::template Gather<Vector>(initial)));
    if constexpr (kFixed) {
      if (operands_.output_type == ElementType::kFloat32) {
        const auto scale = absl::bit_cast<float>((127 - operands_.shift) << 23);
        return Write<float>(
            Isa::Multiply(Isa::ToFloats(sum), Isa::Splat(scale)), b, rows);
      }
      if (operands_.shift > 0) {
        // Rounds without adding a half, which could overflow.
        sum = Isa::ShiftRight(sum, Isa::Splat(operands_.shift - 1));
        sum = Isa::Subtract(sum, Isa::ShiftRight(sum, Isa::Splat(1)));
      }
      if (operands_.output_type == ElementType::kFixed16) {
        return Write<int16_t>(sum, b, rows);
      }
    }
    Write<Sum>(sum, b, rows);
  }

  template <typename Output, typename Values>
  SM_INLINE void Write(Values values, int b,
                       const size_t (&rows)[kPieces]) const {
    void* pieces[kPieces];
    SM_UNROLL
    for (int i = 0; i < kPieces; ++i) {
      pieces[i] = static_cast<Output*>(operands_.output) +
                  b * operands_.output_stride + rows[i];
    }
    if constexpr (std::is_same_v<Output, int16_t>) {
      Isa::ScatterNarrowed(values, pieces);
    } else {
      Isa::Scatter(values, pieces);
    }
  }

  const ProductOperands operands_;
  const Vector floor_;
};

}  // namespace sparse_matmul::internal

#endif  // NUMERICS_KERNELS_GENERIC_PRODUCT_H_
