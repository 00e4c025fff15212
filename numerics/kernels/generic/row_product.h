// A small matrix times rows of steps. stack_operands.h has the layout.

#ifndef NUMERICS_KERNELS_GENERIC_ROW_PRODUCT_H_
#define NUMERICS_KERNELS_GENERIC_ROW_PRODUCT_H_

#include "numerics/kernels/generic/prelude.h"
#include "numerics/kernels/generic/vector_math.h"

namespace sparse_matmul::internal {

// An ISA that can multiply by one word of a register specialises this, and
// gives it an `AddColumn`.
template <typename Isa>
struct OwnRowLoop : std::false_type {};

// Every result is its bias plus each column in turn, whichever loop makes it.
template <typename Isa>
class RowProduct {
 public:
  // Returns the next task that is still to do.
  static SM_INLINE const RowTask* Run(const StackOperands& op,
                                      const RowTask& task, int vectors) {
    if (task.rows > kFewRows) {
      RunManyRows(op, task);
      return &task + 1;
    }
    for (int done = 0; done < vectors;) {
      const int count = VectorsInTile(vectors - done, task.rows);
      TileOf(count, task.rows)(op, task, done * kWords, 0);
      done += count;
    }
    return &task + (task.feeds_next ? 2 : 1);
  }

 private:
  using V = VectorMath<Isa>;
  using Floats = typename Isa::Floats;
  using Tile = void (*)(const StackOperands&, const RowTask&, int, int);

  static constexpr int kWords = V::kWords;
  // One step alone costs about as much as a vector of them in so many rows.
  static constexpr int kRowsInStep = 8;
  static constexpr int kMostVectors = 4;
  static constexpr int kMostRows = 8;
  // With no more, the trips between tasks would cost as much as the arithmetic.
  // One tile then does the whole layer in registers.
  static constexpr int kFewRows = 4;
  static constexpr int kMostSums = Isa::kRegisters * 3 / 4;

  static constexpr int kChains = kWords > kWordsInVector ? 4 : 2;  // Of tanh.

  static constexpr int RowsInTile(int vectors) {
    return std::min(kMostSums / vectors, kMostRows);
  }

  static SM_INLINE int VectorsInTile(int left, int rows) {
    if (RowsInTile(kMostVectors) >= std::min(rows, kFewRows))
      return std::min(left, kMostVectors);
    if (RowsInTile(3) < kFewRows) return 1;
    return left == 4 ? 2 : std::min(left, 3);
  }

  [[gnu::noinline]] static void RunManyRows(const StackOperands& op,
                                            const RowTask& task) {
    // A few steps are faster one at a time, with the rows in the lanes.
    const int spare = op.steps % kWords;
    const int single = spare * kRowsInStep <= task.rows ? spare : 0;
    const int vectors = (op.steps - single + kWords - 1) / kWords;
    for (int done = 0; done < vectors;) {
      const int count = VectorsInTile(vectors - done, task.rows);
      RunTiles(op, task, done * kWords, count);
      done += count;
    }
    if (task.activation == RowActivation::kTanh && vectors > 0)
      FinishTanh(op, task, vectors);
    for (int step = op.steps - single; step < op.steps; ++step)
      RunStep(op, task, step);
  }

  static SM_INLINE Floats Load(const float* from) {
    return V::Load(from, kWords);
  }

  // All but tanh, which would make a large tile several times as long.
  template <int kCount>
  static SM_INLINE void Rectify(const RowTask& task, Floats (&v)[kCount]) {
    const Floats zero = V::Splat(0.0F);
    if (task.activation == RowActivation::kLeakyRelu) {
      const Floats slope = V::Splat(task.alpha);
      SM_UNROLL
      for (Floats& x : v) x = V::IfLess(zero, x, x, V::Multiply(slope, x));
    } else if (task.activation == RowActivation::kRelu) {
      SM_UNROLL
      for (Floats& x : v) x = V::Max(zero, x);
    }
  }

  // Where a task's results go, by row.
  struct Results {
    SM_INLINE Results(const StackOperands& op, const RowTask& task)
        : own(op.places.places + task.first_place + task.cols),
          addends(task.stores ? own + task.rows : own),
          totals(addends + task.rows) {}

    const int32_t* own;
    const int32_t* addends;
    const int32_t* totals;
  };

  template <int kVectors>
  static SM_INLINE void Store(const Floats* v, float* to) {
    SM_UNROLL
    for (ptrdiff_t i = 0; i < kVectors; ++i)
      V::Store(v[i], to + i * kWords, kWords);
  }

  template <int kVectors>
  static SM_INLINE void Sum(const Floats* v, const float* addend, float* to) {
    SM_UNROLL
    for (ptrdiff_t i = 0; i < kVectors; ++i) {
      V::Store(V::Add(Load(addend + i * kWords), v[i]), to + i * kWords,
               kWords);
    }
  }

  template <int kVectors, int kRows>
  static void RunTile(const StackOperands& op, const RowTask& task, int step,
                      int top) {
    float* const memory = op.memory + step;
    const ptrdiff_t height = task.rows;
    const float* weights = op.weights + task.first_weight + top;
    Floats sums[kRows * kVectors];
    SM_UNROLL
    for (int r = 0; r < kRows; ++r) {
      SM_UNROLL
      for (int v = 0; v < kVectors; ++v)
        sums[r * kVectors + v] = V::Splat(weights[r]);
    }
    const int32_t* place = op.places.places + task.first_place;
    const int32_t* const end = place + task.cols;
    do {
      weights += height;
      using Loop = std::conditional_t<OwnRowLoop<Isa>::value, OwnRowLoop<Isa>,
                                      RowProduct>;
      Loop::template AddColumn<kVectors, kRows>(Opaque(memory + *place),
                                                weights, sums);
    } while (++place != end);

    Rectify(task, sums);
    const bool whole = kRows <= kFewRows && height == kRows;
    const bool tanh = task.activation == RowActivation::kTanh;
    if (whole && tanh) Tanh(sums);
    const Results results(op, task);
    const bool feeds = whole && task.feeds_next;
    if (task.stores && !feeds) {
      SM_UNROLL
      for (ptrdiff_t r = 0; r < kRows; ++r)
        Store<kVectors>(&sums[r * kVectors], memory + results.own[top + r]);
    }
    if (task.sums && (whole || !tanh)) {
      SM_UNROLL
      for (ptrdiff_t r = 0; r < kRows; ++r) {
        Sum<kVectors>(&sums[r * kVectors], memory + results.addends[top + r],
                      memory + results.totals[top + r]);
      }
    }
    if (feeds) RunNext<kVectors, kRows>(op, *(&task + 1), sums, memory);
  }

  template <int kCount>
  static SM_INLINE_BULKY void Tanh(Floats (&v)[kCount]) {
    SM_UNROLL
    for (int first = 0; first < kCount; first += kChains) {
      Floats some[kChains];
      SM_UNROLL
      for (int i = 0; i < kChains; ++i)
        some[i] = v[std::min(first + i, kCount - 1)];
      V::template Squash<0, true>(some);
      SM_UNROLL
      for (int i = 0; i < kChains; ++i) {
        if (first + i < kCount) v[first + i] = some[i];
      }
    }
  }

  template <int kVectors, int kCols>
  static SM_INLINE void RunNext(const StackOperands& op, const RowTask& task,
                                const Floats (&inputs)[kCols * kVectors],
                                float* memory) {
    const Results results(op, task);
    const float* weights = op.weights + task.first_weight;
    const ptrdiff_t rows = task.rows;
    for (ptrdiff_t row = 0; row < rows; ++row, ++weights) {
      Floats sums[kVectors];
      SM_UNROLL
      for (Floats& sum : sums) sum = V::Splat(*weights);
      SM_UNROLL
      for (ptrdiff_t col = 0; col < kCols; ++col) {
        const Floats weight = V::Splat(weights[(col + 1) * rows]);
        SM_UNROLL
        for (int v = 0; v < kVectors; ++v)
          sums[v] =
              V::FusedMultiplyAdd(inputs[col * kVectors + v], weight, sums[v]);
      }
      Sum<kVectors>(sums, memory + results.addends[row],
                    memory + results.totals[row]);
    }
  }

  // Whichever are fewer, the inputs or the weights, wait in registers.
  template <int kVectors, int kRows>
  static SM_INLINE void AddColumn(const float* input, const float* weights,
                                  Floats (&sums)[kRows * kVectors]) {
    constexpr bool kHoldsInputs = kVectors <= kRows;
    const auto steps = [&](ptrdiff_t v) SM_INLINED {
      return Isa::InRegister(Load(input + v * kWords));
    };
    const auto weight = [&](int r) SM_INLINED {
      return Isa::template Broadcast<Floats, 1>(weights + r);
    };
    constexpr int kHeld = std::min(kVectors, kRows);
    Floats held[kHeld];
    SM_UNROLL
    for (int i = 0; i < kHeld; ++i)
      held[i] = kHoldsInputs ? steps(i) : weight(i);
    SM_UNROLL
    for (int j = 0; j < kVectors + kRows - kHeld; ++j) {
      const Floats other = kHoldsInputs ? weight(j) : steps(j);
      SM_UNROLL
      for (int i = 0; i < kHeld; ++i) {
        Floats& sum = sums[kHoldsInputs ? j * kVectors + i : i * kVectors + j];
        sum = Isa::MultiplyAdd(held[i], other, sum);
      }
    }
  }

  template <int kIndex>
  static constexpr Tile TileAt() {
    constexpr int kVectors = kIndex / kMostRows + 1;
    constexpr int kRows = kIndex % kMostRows + 1;
    return &RunTile<kVectors, std::min(kRows, RowsInTile(kVectors))>;
  }

  template <int... kIndices>
  static constexpr std::array<Tile, sizeof...(kIndices)> MakeTiles(
      std::integer_sequence<int, kIndices...> /*indices*/) {
    return {TileAt<kIndices>()...};
  }

  static SM_INLINE Tile TileOf(int vectors, int rows) {
    static constexpr auto kTiles =
        MakeTiles(std::make_integer_sequence<int, kMostVectors * kMostRows>());
    return kTiles[(vectors - 1) * kMostRows + rows - 1];
  }

  // The last two tiles share their rows evenly.
  static SM_INLINE void RunTiles(const StackOperands& op, const RowTask& task,
                                 int step, int vectors) {
    static constexpr int kMost[] = {RowsInTile(1), RowsInTile(2), RowsInTile(3),
                                    RowsInTile(4)};
    const int most = kMost[vectors - 1];
    for (int top = 0; top < task.rows;) {
      const int left = task.rows - top;
      const int rows = left <= most ? left : std::min((left + 1) / 2, most);
      TileOf(vectors, rows)(op, task, step, top);
      top += rows;
    }
  }

  template <int kVectors>
  static SM_INLINE void FinishTanh(const RowTask& task, const Results& results,
                                   float* memory) {
    const bool sums = task.sums;
    for (int row = 0, rows = task.rows; row < rows; ++row) {
      float* const own = memory + results.own[row];
      Floats v[kVectors];
      SM_UNROLL
      for (ptrdiff_t i = 0; i < kVectors; ++i) v[i] = Load(own + i * kWords);
      V::template Squash<0, true>(v);
      Store<kVectors>(v, own);
      if (sums) {
        Sum<kVectors>(v, memory + results.addends[row],
                      memory + results.totals[row]);
      }
    }
  }

  [[gnu::noinline]] static void FinishTanh(const StackOperands& op,
                                           const RowTask& task, int vectors) {
    const Results results(op, task);
    float* memory = op.memory;
    for (; vectors >= kChains;
         vectors -= kChains, memory += ptrdiff_t{kChains} * kWords)
      FinishTanh<kChains>(task, results, memory);
    if constexpr (kChains > 2) {
      if (vectors == 3) return FinishTanh<3>(task, results, memory);
      if (vectors == 2) return FinishTanh<2>(task, results, memory);
    }
    if (vectors == 1) FinishTanh<1>(task, results, memory);
  }

  [[gnu::noinline]] static void RunStep(const StackOperands& op,
                                        const RowTask& task, int step) {
    for (int top = 0; top < task.rows; top += kMostVectors * kWords) {
      const int left = task.rows - top;
      if (left <= kWords) return RunStep<1>(op, task, step, top);
      if (left <= 2 * kWords) return RunStep<2>(op, task, step, top);
      RunStep<kMostVectors>(op, task, step, top);
    }
  }

  // It reads up to four vectors of weights past the last.
  template <int kVectors>
  static SM_INLINE void RunStep(const StackOperands& op, const RowTask& task,
                                int step, int top) {
    float* const memory = op.memory + step;
    const float* weights = op.weights + task.first_weight + top;
    Floats sums[kVectors];
    SM_UNROLL
    for (ptrdiff_t v = 0; v < kVectors; ++v)
      sums[v] = Load(weights + v * kWords);
    const int32_t* const places = op.places.places + task.first_place;
    for (int col = 0; col < task.cols; ++col) {
      weights += task.rows;
      const auto input =
          Isa::template Broadcast<Floats, 1>(memory + places[col]);
      SM_UNROLL
      for (ptrdiff_t v = 0; v < kVectors; ++v)
        sums[v] = Isa::MultiplyAdd(input, Load(weights + v * kWords), sums[v]);
    }
    Rectify(task, sums);
    if (task.activation == RowActivation::kTanh)
      V::template Squash<0, true>(sums);
    float by_row[kVectors * kWords];
    Store<kVectors>(sums, by_row);
    const Results results(op, task);
    const int end = std::min(task.rows, top + kVectors * kWords);
    for (int row = top; task.stores && row < end; ++row)
      memory[results.own[row]] = by_row[row - top];
    for (int row = top; task.sums && row < end; ++row) {
      memory[results.totals[row]] =
          memory[results.addends[row]] + by_row[row - top];
    }
  }
};

}  // namespace sparse_matmul::internal

#endif  // NUMERICS_KERNELS_GENERIC_ROW_PRODUCT_H_
