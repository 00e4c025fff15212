// The product kernel over vectors, for every weight type, tile format and batch
// size. Besides those of scalar/isa.h, it needs the primitives that avx2/isa.h
// describes.

#ifndef NUMERICS_KERNELS_GENERIC_PRODUCT_H_
#define NUMERICS_KERNELS_GENERIC_PRODUCT_H_

#include "numerics/kernels/generic/epilogue.h"
#include "numerics/kernels/generic/prelude.h"
#include "numerics/kernels/generic/weights.h"

namespace sparse_matmul::internal {

// `Weight` is float, bfloat16, fp16, int16_t, int8_t or NarrowFixed16. See
// tiles.h for the layout.
//
// `Loop` has the primitives of the inner loop. Its registers may each hold two
// of `Isa`'s vectors, in which case it also has `Join` and `Split`.
template <typename Isa, typename Weight, typename Index, TileFormat kFormat,
          int kBatch, typename Loop = Isa>
class Product {
 public:
  static void Run(const Strips& strips, const ProductOperands& operands,
                  int first_column) {
    WithEnding<Isa, kType>(operands, [&](auto ending) SM_INLINED {
      RunTo<ending()>(strips, operands, first_column);
    });
  }

 private:
  static constexpr ElementType kType = TypeOfWeight<Weight>();
  static constexpr bool kInteger = IsInteger(kType);
  using Input = InputOf<Weight>;
  using Register = SumsOf<Loop, Weight>;
  static constexpr int kSpan = std::is_same_v<Loop, Isa> ? 1 : 2;

  static constexpr TileLayout kLayout = LayoutOf(kFormat, kType);
  static constexpr int kInputsInVector = kWordsInVector * InputsInWord(kType);
  static constexpr int kVectorRows = kWordsInVector / kLayout.row_words;
  static constexpr int kGroupCols = kLayout.row_words * InputsInWord(kType);
  static constexpr int kGroupWeights = kGroupCols * kLayout.step_rows();
  static constexpr int kGroups = kLayout.step_cols() / kGroupCols;

  // A pass over a strip computes the rows whose sums fit in registers: all of
  // them for one column or in wide registers, and otherwise two vectors' worth.
  static constexpr int kPassRows = kBatch == 1 || kSpan > 1 ||
                                           kLayout.height == 1
                                       ? kLayout.step_rows()
                                       : 2 * kVectorRows;
  static constexpr int kPassLanes = std::max(kPassRows / kLayout.height, 1);
  static constexpr int kPassIndices = kPassLanes * kLayout.depth;
  static constexpr int kVectors =
      kPassRows * kLayout.row_words / kWordsInVector;
  static constexpr int kRegisters = kVectors / kSpan;  // For each column.
  static constexpr int kSums = kBatch * kRegisters;

  // Wide registers are finished whole, unless a column would not fill one.
  static constexpr bool kSplits = kSpan > 1 && kPassRows <= kWordsInVector;
  using Finisher = std::conditional_t<kSplits, Isa, Loop>;
  using Vector = SumsOf<Finisher, Weight>;
  static constexpr int kSumVectors = kSplits ? 2 * kSums : kSums;

  // A float addition takes several cycles, so a format with few sums deals each
  // step's groups among several chains of them, which are added at the end.
  // That decides the rounding, so it cannot depend on the batch. A batch with
  // no room for all its chains runs them one after another. The panels that are
  // cut for batches have sums enough, as have vectors that are two registers.
  static constexpr bool kOneChain = kInteger || kFewRegisters<Isa> ||
                                    kGroupWeights > 4 * kInputsInVector ||
                                    (kFormat == TileFormat::k16x4 &&
                                     kType == ElementType::kFloat32 &&
                                     kSpan == 1);
  // A wide integer multiply-add waits as long. Its order changes nothing.
  static constexpr bool kTwoChains =
      kInteger && kSpan > 1 && kGroups > 1 && kSums < 8;
  static constexpr int kChains = kTwoChains  ? 2
                                 : kOneChain ? 1
                                             : std::min(kGroups, 2 * kSpan);
  // Where wide registers still leave fewer than four sums, even and odd steps
  // have their own. Floats count those of one column.
  static constexpr int kBusySums = (kInteger ? kSums : kRegisters) * kChains;
  static constexpr int kTurns = kSpan > 1 && kBusySums < 4 ? 2 : 1;
  static constexpr int kChainsAtOnce =
      kTurns * kChains * kSums <= Loop::kRegisters * 3 / 4 ? kChains : 1;
  static constexpr int kChainGroups = kGroups / kChains;

  // A batch reads a panel in bursts, which is slow unless it is in level 2, so
  // each step of a pass fetches some of the next strip. Eight columns take two
  // calls, which share that work in the panels that are cut for batches.
  static constexpr bool kFetchesHalf = kFormat == TileFormat::k16x4;
  static constexpr int kWeightsInLine = 64 / sizeof(Weight);
  static constexpr int kLinesToFetch =
      kBatch == 1 || kSpan > 1       ? 0
      : kFormat == TileFormat::k64x4 ? kPassRows* kLayout.width / kWeightsInLine
      : kFetchesHalf ? kLayout.step_weights() / kWeightsInLine / 2
                     : 0;

  // Not inlined, so that each version has the registers to itself.
  template <Ending kEnding>
  __attribute__((noinline)) static void RunTo(const Strips& strips,
                                              const ProductOperands& operands,
                                              int first_column) {
    const Epilogue<Finisher, SumOf<Weight>, kEnding> epilogue(strips, operands,
                                                              first_column);
    const Input* inputs[kBatch];
    FindInputs(operands, first_column, inputs);
    const auto* weights = static_cast<const Weight*>(strips.weights);
    size_t slot = strips.first_slot;
    const auto* steps = static_cast<const Index*>(strips.indices);
    for (int left = strips.count; left > 0; --left) {
      const Index* rows = steps + kLayout.lanes;
      const Index* indices = rows + kLayout.lanes;
      const size_t longest = steps[0];
      const size_t size = longest * kLayout.step_weights();
      const Weight* next = weights + size;
      if (kFetchesHalf && first_column > 0) next += size / 2;
      for (size_t row = 0; row < kLayout.step_rows(); row += kPassRows) {
        const size_t lane = row / kLayout.height;
        Vector sums[kSumVectors];
        Pass(steps[lane], weights + row * kGroupCols,
             indices + lane * kLayout.depth, inputs, next, sums);
        epilogue.template Finish<kBatch, kPassRows, kPassRows / kPassLanes>(
            sums, slot, rows + lane, row % kLayout.height);
        slot += kPassRows;
      }
      weights += size;
      steps = indices + longest * kLayout.step_indices();
    }
  }

  // Leaves one word for each row and column of the pass in `sums`. `weights`
  // and `indices` start at its first row. `next` is as far into the next strip
  // as the passes have got through this one.
  static SM_INLINE void Pass(size_t steps, const Weight* weights,
                             const Index* indices, const Input* const* inputs,
                             const Weight*& next, Vector (&sums)[kSumVectors]) {
    Register totals[kSums];
    SM_UNROLL
    for (int first = 0; first < kChains; first += kChainsAtOnce) {
      Register chains[kChainsAtOnce][kSums] = {};
      RunChains(steps, weights, indices, inputs, next, first, chains);
      SM_UNROLL
      for (int c = 0; c < kChainsAtOnce; ++c) {
        SM_UNROLL
        for (int i = 0; i < kSums; ++i) {
          totals[i] = first + c == 0 ? chains[c][i]
                                     : Loop::Add(totals[i], chains[c][i]);
        }
      }
    }
    SM_UNROLL
    for (int i = 0; i < kSums; ++i) {
      if constexpr (kSplits) {
        Loop::Split(totals[i], sums[2 * i], sums[2 * i + 1]);
      } else {
        sums[i] = totals[i];
      }
    }
    AddWithinRows<kSumVectors, kLayout.row_words>(sums);
  }

  static SM_INLINE void RunChains(size_t steps, const Weight* weights,
                                  const Index* indices,
                                  const Input* const* inputs,
                                  const Weight*& next, int first_chain,
                                  Register (&chains)[kChainsAtOnce][kSums]) {
    const auto step = [&](Register(&to)[kChainsAtOnce][kSums]) SM_INLINED {
      size_t cols[kPassIndices];
      LoadIndices<(kBatch == 1 || kSpan > 1)>(indices, cols);
      SM_UNROLL
      for (int i = 0; i < kLinesToFetch; ++i, next += kWeightsInLine)
        __builtin_prefetch(next, 0, /*locality=*/2);
      SM_UNROLL
      for (int i = 0; i < kChainsAtOnce * kChainGroups; ++i) {
        const int group = first_chain * kChainGroups + i;
        AddGroup(weights + ptrdiff_t{group} * kGroupWeights, inputs, cols,
                 group, to[i / kChainGroups]);
      }
      weights += kLayout.step_weights();
      indices += kLayout.step_indices();
    };
    const Weight* const end = weights + steps * kLayout.step_weights();
    if constexpr (kTurns > 1) {
      Register odd[kChainsAtOnce][kSums] = {};
      const Weight* const pairs_end = end - steps % 2 * kLayout.step_weights();
      while (weights != pairs_end) {
        step(chains);
        step(odd);
      }
      if (steps % 2 != 0) step(chains);
      SM_UNROLL
      for (int i = 0; i < kChainsAtOnce * kSums; ++i) {
        Register& sum = chains[i / kSums][i % kSums];
        sum = Loop::Add(sum, odd[i / kSums][i % kSums]);
      }
    } else {
      // Short steps go two at a time.
      constexpr bool kTwice = kBatch == 1 && kFormat == TileFormat::k4x4 &&
                              sizeof(Index) == 2 && kType != ElementType::kInt8;
      if (kTwice && steps % 2 != 0) step(chains);
      while (weights != end) {
        step(chains);
        if constexpr (kTwice) step(chains);
      }
    }
  }

  static SM_INLINE void AddGroup(const Weight* weights,
                                 const Input* const* inputs, const size_t* cols,
                                 int group, Register* sums) {
    // A pass that skips other passes' weights defeats the CPU's prefetcher.
    if constexpr (kPassRows < kLayout.step_rows()) {
      __builtin_prefetch(weights + 16 * kGroupWeights);
    }
    Register w[kRegisters];
    SM_UNROLL
    for (int r = 0; r < kRegisters; ++r) {
      w[r] = LoadWeights<Loop, Register>(weights + r * kSpan * kInputsInVector);
      if constexpr (kBatch > 1) w[r] = Loop::InRegister(w[r]);
    }
    SM_UNROLL
    for (int b = 0; b < kBatch; ++b) {
      const auto x = [&](int r) SM_INLINED {
        return LoadRegister(inputs[b], cols, group, r * kSpan);
      };
      Register* const column = sums + b * kRegisters;
      if constexpr (std::is_same_v<Input, int16_t> && kBatch > 1 &&
                    kSpan == 1 && !kFewRegisters<Isa> &&
                    kLayout.height >= 2 * kVectorRows) {
        Isa::MultiplyAddTwo({x(0), x(1)}, w, column);
      } else {
        SM_UNROLL
        for (int r = 0; r < kRegisters; ++r) {
          column[r] = MultiplyAddAs<Loop, kType>(x(r), w[r], column[r]);
        }
      }
    }
  }

  // The inputs that meet a group's register of weights from vector `v` on.
  static SM_INLINE Register LoadRegister(const Input* input, const size_t* cols,
                                         int group, int v) {
    if constexpr (kSpan == 1) {
      return LoadVector(input, cols, group, v);
    } else if constexpr (kLayout.height == 1) {
      static_assert(kLayout.width == kSpan * kInputsInVector);
      return Loop::template Gather<Register, 1>({input + cols[0]});
    } else if constexpr (kLayout.height >= kSpan * kVectorRows) {
      return Loop::template Broadcast<Register, kLayout.row_words>(
          InputsOfRow(input, cols, group, v * kVectorRows));
    } else {
      return Loop::template Join<Register, kLayout.row_words>(
          InputsOfRow(input, cols, group, v * kVectorRows),
          InputsOfRow(input, cols, group, (v + 1) * kVectorRows));
    }
  }

  static SM_INLINE Register LoadVector(const Input* input, const size_t* cols,
                                       int group, int v) {
    const int row = v * kVectorRows;
    if constexpr (kLayout.width >= kInputsInVector) {
      return Isa::template Gather<Register, 1>(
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
      return Isa::template Gather<Register>(tiles);
    } else if constexpr (kLayout.width == 1 && kInteger) {
      return Isa::BroadcastPair(input + cols[0], input + cols[1]);
    } else if constexpr (kLayout.height < kVectorRows) {
      return Isa::BroadcastHalves(
          InputsOfRow(input, cols, group, row),
          InputsOfRow(input, cols, group, row + kLayout.height));
    } else {
      return Isa::template Broadcast<Register, kLayout.row_words>(
          InputsOfRow(input, cols, group, row));
    }
  }

  // The inputs that one row of the pass needs for a group.
  static SM_INLINE const Input* InputsOfRow(const Input* input,
                                            const size_t* cols, int group,
                                            int row) {
    const int lane = row / kLayout.height;
    const int col = group * kGroupCols;
    return input + cols[lane * kLayout.depth + col / kLayout.width] +
           col % kLayout.width;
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
        v[i] = Finisher::AddRuns(run);
      }
      AddWithinRows<kResults, kRowWords / kRun>(v);
    }
  }
};

}  // namespace sparse_matmul::internal

#endif  // NUMERICS_KERNELS_GENERIC_PRODUCT_H_
