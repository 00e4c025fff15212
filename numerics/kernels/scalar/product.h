// The products in portable C++, written for size and as the plainest reading of
// tiles.h and `ProductOperands`. They take one column and 32-bit indices.

#ifndef NUMERICS_KERNELS_SCALAR_PRODUCT_H_
#define NUMERICS_KERNELS_SCALAR_PRODUCT_H_

#include "numerics/kernels/generic/prelude.h"
#include "sparse_matmul/internal/rounding.h"

namespace sparse_matmul::internal::scalar {

// Writes the rows of one lane for one column.
class LaneWriter {
 public:
  LaneWriter(const ProductOperands& operands, int column)
      : op_(operands), column_(column) {}

  __attribute__((noinline)) void Write(const float* sums, int count,
                                       size_t slot, size_t row) const {
    const auto* initial = static_cast<const float*>(op_.initial) + slot;
    for (int i = 0; i < count; ++i) Store(row + i, Relu(sums[i] + initial[i]));
  }

  __attribute__((noinline)) void Write(const uint32_t* sums, int count,
                                       size_t slot, size_t row) const {
    for (int i = 0; i < count; ++i, ++slot, ++row) {
      if (op_.row_scales != nullptr) {
        const auto sum = static_cast<float>(static_cast<int32_t>(sums[i]));
        const float scale = op_.row_scales[slot] * op_.column_scales[column_];
        Store(row, Relu(sum * scale + Initial<float>(slot)));
        continue;
      }
      const int32_t total =
          Relu(static_cast<int32_t>(sums[i] + Initial<uint32_t>(slot)));
      if (op_.output_type == ElementType::kFixed16) {
        Store(row, Rescale<int16_t>(total, op_.shift));
      } else {
        Store(row, total);
      }
    }
  }

 private:
  template <typename T>
  T Initial(size_t slot) const {
    T value;
    std::memcpy(&value, static_cast<const T*>(op_.initial) + slot, sizeof(T));
    return value;
  }

  // NaN passes through.
  template <typename T>
  T Relu(T value) const {
    return op_.relu && value < 0 ? 0 : value;
  }

  template <typename T>
  void Store(size_t row, T value) const {
    T* column = static_cast<T*>(op_.output) + column_ * op_.output_stride;
    std::memcpy(column + row, &value, sizeof(T));
  }

  const ProductOperands& op_;
  const int column_;
};

template <typename Weight, TileFormat kFormat>
class Product {
 public:
  static void Run(const Strips& strips, const ProductOperands& operands,
                  int column) {
    const LaneWriter writer(operands, column);
    const auto* input = static_cast<const Input*>(operands.input) +
                        column * operands.input_stride;
    const auto* weights = static_cast<const Weight*>(strips.weights);
    const auto* indices = static_cast<const uint32_t*>(strips.indices);
    size_t slot = strips.first_slot;
    for (int strip = 0; strip < strips.count; ++strip) {
      const uint32_t steps = indices[0];
      const uint32_t* rows = indices + kLayout.lanes;
      indices = rows + kLayout.lanes;
      Partials partials = {};
      for (uint32_t step = 0; step < steps; ++step) {
        if constexpr (kFormat == TileFormat::k2of4) {
          AddTwoFourStep(weights, input + indices[0], partials);
        } else {
          AddStep(weights, indices, input, partials);
        }
        weights += StepBytes(kFormat, kType) / sizeof(Weight);
        indices += kLayout.step_indices();
      }
      for (int lane = 0; lane < kLayout.lanes; ++lane, slot += kLayout.height) {
        Sum sums[kLayout.height] = {};
        for (int row = 0; row < kLayout.height; ++row) {
          for (const Sum partial : partials[lane][row]) sums[row] += partial;
        }
        writer.Write(sums, kLayout.height, slot, rows[lane]);
      }
    }
  }

 private:
  static constexpr bool kInteger = std::is_integral_v<Weight>;
  using Input = std::conditional_t<kInteger, Weight, float>;
  using Sum = std::conditional_t<kInteger, uint32_t, float>;

  static constexpr ElementType kType = TypeOfWeight<Weight>();
  static constexpr TileLayout kLayout = LayoutOf(kFormat, kType);
  static constexpr int kGroupCols = kLayout.row_words * InputsInWord(kType);

  // One sum for each weight of a group, in a form that compilers vectorise.
  using Partials = Sum[kLayout.lanes][kLayout.height][kGroupCols];

  static void AddStep(const Weight* weights, const uint32_t* indices,
                      const Input* input, Partials& partials) {
    for (int first = 0; first < kLayout.step_cols(); first += kGroupCols) {
      for (int lane = 0; lane < kLayout.lanes; ++lane) {
        const uint32_t* tiles = indices + ptrdiff_t{lane} * kLayout.depth;
        Input inputs[kGroupCols];
        for (int col = first; col < first + kGroupCols; ++col) {
          std::memcpy(&inputs[col - first],
                      input + tiles[col / kLayout.width] + col % kLayout.width,
                      sizeof(Input));
        }
        for (auto& row : partials[lane]) {
          for (int i = 0; i < kGroupCols; ++i) {
            row[i] +=
                static_cast<Sum>(static_cast<Input>(*weights++) * inputs[i]);
          }
        }
      }
    }
  }

  static void AddTwoFourStep(const Weight* step, const Input* input,
                             Partials& partials) {
    const auto* picks = reinterpret_cast<const uint8_t*>(step);
    const Weight* weights = step + kPickBytes / sizeof(Weight);
    Input inputs[kLayout.width];
    std::memcpy(inputs, input, sizeof(inputs));
    for (int kept = 0; kept < kKeptCols; ++kept) {
      for (int row = 0; row < kLayout.height; ++row) {
        const int bit = PickBit(kType, row, kept);
        const int col = kept / 2 * 4 + (picks[bit / 8] >> bit % 8 & 3);
        const Weight weight = weights[WeightSlot(kLayout, kType, row, kept)];
        partials[0][row][0] +=
            static_cast<Sum>(static_cast<Input>(weight) * inputs[col]);
      }
    }
  }
};

template <typename Weight, TileFormat kFormat>
constexpr ProductKernels MakeProductKernels() {
  ProductKernels kernels;
  if constexpr (HasFormat(TypeOfWeight<Weight>(), kFormat) &&
                !IsWindow(kFormat)) {
    kernels.large = &Product<Weight, kFormat>::Run;
  }
  return kernels;
}

template <typename Weight, int... kFormats>
constexpr ProductTable MakeProductTable(
    std::integer_sequence<int, kFormats...> /*formats*/) {
  return {MakeProductKernels<Weight, static_cast<TileFormat>(kFormats)>()...};
}

constexpr ProductTables MakeProductTables() {
  constexpr auto kFormats = std::make_integer_sequence<int, kTileFormats>();
  return {MakeProductTable<float>(kFormats),
          MakeProductTable<csrblocksparse::bfloat16>(kFormats),
          MakeProductTable<csrblocksparse::fp16>(kFormats),
          MakeProductTable<int16_t>(kFormats),
          MakeProductTable<int8_t>(kFormats)};
}

}  // namespace sparse_matmul::internal::scalar

#endif  // NUMERICS_KERNELS_SCALAR_PRODUCT_H_
