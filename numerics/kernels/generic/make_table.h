// Instantiates every generic kernel for one ISA.

#ifndef NUMERICS_KERNELS_GENERIC_MAKE_TABLE_H_
#define NUMERICS_KERNELS_GENERIC_MAKE_TABLE_H_

#include "numerics/kernels/generic/gates.h"
#include "numerics/kernels/generic/prelude.h"
#include "numerics/kernels/generic/product.h"
#include "numerics/kernels/generic/scaling.h"

namespace sparse_matmul::internal {

template <typename Isa, typename Weight, TileFormat kFormat, int... kBatches>
constexpr ProductKernels MakeProductKernels(
    std::integer_sequence<int, kBatches...> /*batches*/) {
  return {{&Product<Isa, Weight, uint16_t, kFormat, kBatches + 1>::Run...},
          &Product<Isa, Weight, uint32_t, kFormat, 1>::Run};
}

template <typename Isa, typename Weight, int... kFormats>
constexpr ProductTable MakeProductTable(
    std::integer_sequence<int, kFormats...> /*formats*/) {
  return {MakeProductKernels<Isa, Weight, static_cast<TileFormat>(kFormats)>(
      std::make_integer_sequence<int, Isa::kMaxBatch>())...};
}

template <typename Isa>
constexpr KernelTable MakeKernelTable() {
  constexpr auto kFormats = std::make_integer_sequence<int, kTileFormats>();
  return {Isa::kName,
          Isa::kMaxBatch,
          {MakeProductTable<Isa, float>(kFormats),
           MakeProductTable<Isa, csrblocksparse::bfloat16>(kFormats),
           MakeProductTable<Isa, csrblocksparse::fp16>(kFormats),
           MakeProductTable<Isa, int16_t>(kFormats)},
          &Gates<Isa>::Gru,
          &Scaling<Isa>::MaxMagnitude,
          &Scaling<Isa>::Quantize,
          &Scaling<Isa>::Dequantize};
}

}  // namespace sparse_matmul::internal

#endif  // NUMERICS_KERNELS_GENERIC_MAKE_TABLE_H_
