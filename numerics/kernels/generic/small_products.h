// Products of floats that are not worth packing: two computed matrices, and
// filters of one channel each. Sums are in order, as on every ISA.

#ifndef NUMERICS_KERNELS_GENERIC_SMALL_PRODUCTS_H_
#define NUMERICS_KERNELS_GENERIC_SMALL_PRODUCTS_H_

#include "numerics/kernels/generic/prelude.h"
#include "numerics/kernels/generic/vector_math.h"

namespace sparse_matmul::internal {

template <typename Isa>
class SmallProducts {
 public:
  static void Contract(const float* a, const float* b, int rows, int depth,
                       int cols, float* out) {
    if (rows >= kRows) {
      for (ptrdiff_t next = 0; next < rows; next += kRows) {
        const ptrdiff_t row = next + kRows <= rows ? next : rows - kRows;
        ContractRows<kRows, 2>(a + row * depth, b, depth, cols,
                               out + row * cols);
      }
      return;
    }
    for (ptrdiff_t row = 0; row < rows; ++row)
      ContractRows<1, 4>(a + row * depth, b, depth, cols, out + row * cols);
  }

  static void Dot(const float* weights, float bias, BinaryOperand inputs,
                  Extent extent, float* out) {
    const ptrdiff_t whole = (extent.count - 1) / V::kWords * V::kWords;
    const int rest = extent.count - static_cast<int>(whole);
    const Floats last = V::Load(weights + whole, rest);
    for (ptrdiff_t row = 0; row < extent.rows; ++row) {
      const float* const input = inputs.values + row * inputs.stride;
      Floats sum = V::Multiply(V::Load(input + whole, rest), last);
      for (ptrdiff_t i = 0; i < whole; i += V::kWords) {
        sum = V::FusedMultiplyAdd(V::Load(input + i, V::kWords),
                                  V::Load(weights + i, V::kWords), sum);
      }
      out[row * extent.stride] = Isa::SumOfWords(sum) + bias;
    }
  }

  static void Depthwise(const DepthwiseOperands& operands) {
    const DepthwiseOperands op = operands;
    for (ptrdiff_t p = 0; p < op.positions; ++p) {
      const float* const in = op.input + p * op.stride;
      ForEachGroup<4>(op.channels, [&](const auto& places, int n) SM_INLINED {
        constexpr int kVectors =
            std::extent_v<std::remove_reference_t<decltype(places)>>;
        Floats sums[kVectors];
        SM_UNROLL
        for (int v = 0; v < kVectors; ++v)
          sums[v] = V::Load(op.bias + places[v], n);
        for (ptrdiff_t tap = 0; tap < op.taps; ++tap) {
          SM_UNROLL
          for (int v = 0; v < kVectors; ++v) {
            const ptrdiff_t at = tap * op.channels + places[v];
            sums[v] = V::Add(sums[v], V::Multiply(V::Load(in + at, n),
                                                  V::Load(op.weights + at, n)));
          }
        }
        SM_UNROLL
        for (int v = 0; v < kVectors; ++v)
          V::Store(sums[v], op.output + p * op.channels + places[v], n);
      });
    }
  }

 private:
  using V = VectorMath<Isa>;
  using Floats = typename Isa::Floats;

  static constexpr int kRows = 4;

  // Covers `size` floats by calling `body(places, count)`, for one vector of
  // `count` at each of at most `kMost` places. The last overlaps the one
  // before, so that only a size below a vector's is partial.
  template <int kMost, typename Body>
  static SM_INLINE void ForEachGroup(ptrdiff_t size, Body body) {
    if (size < V::kWords) {
      const ptrdiff_t places[] = {0};
      return body(places, static_cast<int>(size));
    }
    ptrdiff_t next = 0;
    const auto take = [&](auto vectors) SM_INLINED {
      constexpr int kVectors = decltype(vectors)::value;
      while (size - next > (kVectors - 1) * V::kWords) {
        ptrdiff_t places[kVectors];
        SM_UNROLL
        for (int v = 0; v < kVectors; ++v, next += V::kWords)
          places[v] = next + V::kWords <= size ? next : size - V::kWords;
        body(places, V::kWords);
      }
    };
    take(std::integral_constant<int, kMost>());
    take(std::integral_constant<int, 1>());
  }

  template <int kCount, int kMostVectors>
  static void ContractRows(const float* a, const float* b, ptrdiff_t depth,
                           ptrdiff_t cols, float* out) {
    ForEachGroup<kMostVectors>(cols, [&](const auto& places, int n) SM_INLINED {
      constexpr int kVectors =
          std::extent_v<std::remove_reference_t<decltype(places)>>;
      Floats sums[kCount * kVectors];
      SM_UNROLL
      for (Floats& sum : sums) sum = V::Splat(0.0F);
      for (ptrdiff_t k = 0; k < depth; ++k) {
        SM_UNROLL
        for (int i = 0; i < kCount * kVectors; ++i) {
          sums[i] = V::Add(
              sums[i],
              V::Multiply(V::Splat(a[i / kVectors * depth + k]),
                          V::Load(b + k * cols + places[i % kVectors], n)));
        }
      }
      SM_UNROLL
      for (int i = 0; i < kCount * kVectors; ++i)
        V::Store(sums[i], out + i / kVectors * cols + places[i % kVectors], n);
    });
  }
};

}  // namespace sparse_matmul::internal

#endif  // NUMERICS_KERNELS_GENERIC_SMALL_PRODUCTS_H_
