// The product kernel, for every ISA, weight type, tile format and batch size.

#ifndef NUMERICS_KERNELS_GENERIC_PRODUCT_H_
#define NUMERICS_KERNELS_GENERIC_PRODUCT_H_

#include "numerics/kernels/generic/epilogue.h"
#include "numerics/kernels/generic/prelude.h"

namespace sparse_matmul::internal {

// `Weight` is float, bfloat16, fp16 or int16_t. See tiles.h for the layout.
template <typename Isa, typename Weight, typename Index, TileFormat kFormat,
          int kBatch>
class Product {
 public:
  static void Run(const Strips& strips, const ProductOperands& operands,
                  int first_column) {
    if constexpr (kFixed) {
      if (operands.row_scales != nullptr) {
        return RunTo<Ending::kScaled>(strips, operands, first_column);
      }
      if (operands.output_type == ElementType::kFixed16) {
        return RunTo<Ending::kFixed16>(strips, operands, first_column);
      }
      if (operands.output_type != ElementType::kFixed32 || operands.shift > 0) {
        return RunTo<Ending::kOther>(strips, operands, first_column);
      }
    }
    RunTo<Ending::kAsItIs>(strips, operands, first_column);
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
  static constexpr int kPassLanes = std::max(kPassRows / kLayout.height, 1);
  static constexpr int kPassIndices = kPassLanes * kLayout.depth;
  static constexpr int kVectors =
      kPassRows * kLayout.row_words / kWordsInVector;

  static constexpr int kSums = kBatch * kVectors;

  // A float addition takes several cycles, so a format with few sums deals each
  // step's groups among several chains of them, which are added at the end.
  // That decides the rounding, so it cannot depend on the batch. But a batch
  // has sums enough, and runs its chains one after another.
  static constexpr int kStepVectors =
      kLayout.step_rows() * kLayout.row_words / kWordsInVector;
  static constexpr int kChains = kFixed || kStepVectors > 2
                                     ? 1
                                     : std::min(kGroups, 2);
  static constexpr int kChainsAtOnce = kBatch == 1 ? kChains : 1;
  static constexpr int kChainGroups = kGroups / kChains;

  // Not inlined, so that each version has the registers to itself.
  template <Ending kEnding>
  __attribute__((noinline)) static void RunTo(const Strips& strips,
                                              const ProductOperands& operands,
                                              int first_column) {
    const Epilogue<Isa, Sum, kEnding> epilogue(operands, first_column);
    const Input* inputs[kBatch];
    SM_UNROLL
    for (int b = 0; b < kBatch; ++b) {
      inputs[b] = Opaque(static_cast<const Input*>(operands.input) +
                         (first_column + b) * operands.input_stride);
    }
    const auto* weights = static_cast<const Weight*>(strips.weights);
    size_t slot = strips.first_slot;
    const auto* steps = static_cast<const Index*>(strips.indices);
    for (int left = strips.count; left > 0; --left) {
      const Index* rows = steps + kLayout.lanes;
      const Index* indices = rows + kLayout.lanes;
      const size_t longest = steps[0];
      for (size_t row = 0; row < kLayout.step_rows(); row += kPassRows) {
        const size_t lane = row / kLayout.height;
        Vector sums[kSums];
        Pass(steps[lane], weights + row * kGroupCols,
             indices + lane * kLayout.depth, inputs, sums);
        epilogue.template Finish<kBatch, kPassRows, kPassRows / kPassLanes>(
            sums, slot, rows + lane, row % kLayout.height);
        slot += kPassRows;
      }
      weights += longest * kLayout.step_weights();
      steps = indices + longest * kLayout.step_indices();
    }
  }

  // Leaves one word for each row and column of the pass in `sums`. `weights`
  // and `indices` start at its first row.
  static SM_INLINE void Pass(size_t steps, const Weight* weights,
                             const Index* indices, const Input* const* inputs,
                             Vector (&sums)[kSums]) {
    SM_UNROLL
    for (int first = 0; first < kChains; first += kChainsAtOnce) {
      Vector chains[kChainsAtOnce][kSums] = {};
      RunChains(steps, weights, indices, inputs, first, chains);
      SM_UNROLL
      for (int c = 0; c < kChainsAtOnce; ++c) {
        SM_UNROLL
        for (int i = 0; i < kSums; ++i) {
          sums[i] =
              first + c == 0 ? chains[c][i] : Isa::Add(sums[i], chains[c][i]);
        }
      }
    }
    AddWithinRows<kSums, kLayout.row_words>(sums);
  }

  static SM_INLINE void RunChains(size_t steps, const Weight* weights,
                                  const Index* indices,
                                  const Input* const* inputs, int first_chain,
                                  Vector (&chains)[kChainsAtOnce][kSums]) {
    const auto step = [&]() SM_INLINED {
      size_t cols[kPassIndices];
      LoadIndices(indices, cols);
      SM_UNROLL
      for (int i = 0; i < kChainsAtOnce * kChainGroups; ++i) {
        const int group = first_chain * kChainGroups + i;
        AddGroup(weights + group * kGroupCols * kLayout.step_rows(), inputs,
                 cols, group, chains[i / kChainGroups]);
      }
      weights += kLayout.step_weights();
      indices += kLayout.step_indices();
    };
    const Weight* const end = weights + steps * kLayout.step_weights();
    // Short steps go two at a time.
    constexpr bool kTwice = kBatch == 1 && kFormat == TileFormat::k4x4;
    if (kTwice && steps % 2 != 0) step();
    while (weights != end) {
      step();
      if constexpr (kTwice) step();
    }
  }

  // Loads are what limits a scattered product, so 16-bit indices come in twos.
  static SM_INLINE void LoadIndices(const Index* from,
                                    size_t (&cols)[kPassIndices]) {
    if constexpr (sizeof(Index) == 2 && kPassIndices % 2 == 0 && kBatch == 1) {
      SM_UNROLL
      for (int i = 0; i < kPassIndices; i += 2) {
        uint32_t pair = 0;
        std::memcpy(&pair, from + i, sizeof(pair));
        cols[i] = pair & 0xFFFF;
        cols[i + 1] = pair >> 16;
      }
    } else {
      SM_UNROLL
      for (int i = 0; i < kPassIndices; ++i) cols[i] = from[i];
    }
  }

  static SM_INLINE void AddGroup(const Weight* weights,
                                 const Input* const* inputs, const size_t* cols,
                                 int group, Vector* sums) {
    // A pass that skips other passes' weights defeats the CPU's prefetcher.
    if constexpr (kPassRows < kLayout.step_rows()) {
      __builtin_prefetch(weights + 8 * kGroupCols * kLayout.step_rows());
    }
    Vector w[kVectors];
    SM_UNROLL
    for (int v = 0; v < kVectors; ++v) {
      w[v] = LoadWeights(weights + v * kInputsInVector);
      if constexpr (kBatch > 1) w[v] = Isa::InRegister(w[v]);
    }
    SM_UNROLL
    for (int b = 0; b < kBatch; ++b) {
      SM_UNROLL
      for (int v = 0; v < kVectors; ++v) {
        Vector& sum = sums[b * kVectors + v];
        sum =
            Isa::MultiplyAdd(LoadInputs(inputs[b], cols, group, v), w[v], sum);
      }
    }
  }

  static SM_INLINE Vector LoadWeights(const Weight* weights) {
    if constexpr (std::is_arithmetic_v<Weight>) {
      return Isa::template Gather<Vector, 1>({weights});
    } else {
      return Isa::Widen(weights);
    }
  }

  // The inputs that meet vector `v` of a group of weights.
  static SM_INLINE Vector LoadInputs(const Input* input, const size_t* cols,
                                     int group, int v) {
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
    } else {
      const int lane =
          v * kWordsInVector / (kLayout.row_words * kLayout.height);
      const int col = group * kGroupCols;
      return Isa::template Broadcast<Vector, kLayout.row_words>(
          input + cols[lane * kLayout.depth + col / kLayout.width] +
          col % kLayout.width);
    }
  }

  // Sums each run of `kRowWords` words, in place and in order. Any spare words
  // in the last vector are meaningless.
  template <int kCount, int kRowWords>
  static SM_INLINE void AddWithinRows(Vector* v) {
    if constexpr (kRowWords > 1) {
      constexpr int kRun = std::min(kRowWords, 4);
      constexpr int kResults = (kCount + kRun - 1) / kRun;
      SM_UNROLL
      for (int i = 0; i < kResults; ++i) {
        Vector run[kRun];
        SM_UNROLL
        for (int j = 0; j < kRun; ++j) run[j] = v[(i * kRun + j) % kCount];
        v[i] = Isa::AddRuns(run);
      }
      AddWithinRows<kResults, kRowWords / kRun>(v);
    }
  }
};

}  // namespace sparse_matmul::internal

#endif  // NUMERICS_KERNELS_GENERIC_PRODUCT_H_
