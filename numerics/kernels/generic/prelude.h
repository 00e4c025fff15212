// Every header that the generic kernels depend on.
//
// An ISA's source file includes this, then switches the compiler's target, then
// includes the generic kernels. In the other order, inline functions from these
// headers would be compiled for that ISA, and the linker could hand those
// copies to code that runs on any CPU. So the generic kernels include nothing
// else.

#ifndef NUMERICS_KERNELS_GENERIC_PRELUDE_H_
#define NUMERICS_KERNELS_GENERIC_PRELUDE_H_

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <limits>
#include <type_traits>
#include <utility>

#include "absl/base/casts.h"
#include "numerics/functions.h"
#include "numerics/kernels/kernel_table.h"
#include "numerics/kernels/tiles.h"
#include "sparse_matmul/internal/number_format.h"
#include "sparse_matmul/numerics/float16_types.h"

// Arrays of vectors stay in registers only if all that touches them is inlined
// and unrolled. Where they would not anyway, in the scalar kernels and under
// sanitizers, that only makes the code several times larger.
// SM_INLINE_BULKY is for a function that is then better called than copied.
#ifdef SPARSE_MATMUL_COMPACT_KERNELS
#define SM_INLINED
#define SM_INLINE_BULKY __attribute__((noinline))
#define SM_UNROLL
#else
#define SM_INLINED __attribute__((always_inline))
#define SM_INLINE_BULKY SM_INLINE
#ifdef __clang__
#define SM_UNROLL _Pragma("unroll")
#else
#define SM_UNROLL _Pragma("GCC unroll 16")
#endif
#endif
#define SM_INLINE inline SM_INLINED

namespace sparse_matmul::internal {

// An int8x16 weight, which is widened to fixed16 as it is loaded.
enum class NarrowFixed16 : int8_t {};

template <typename Weight>
constexpr ElementType TypeOfWeight() {
  if constexpr (std::is_same_v<Weight, NarrowFixed16>) {
    return ElementType::kInt8x16;
  } else if constexpr (std::is_integral_v<Weight>) {
    return sizeof(Weight) == 1 ? ElementType::kInt8 : ElementType::kFixed16;
  } else {
    return FormatOf<Weight>().type;
  }
}

// What such weights are multiplied by.
template <typename Weight>
using InputOf = std::conditional_t<
    std::is_integral_v<Weight>, Weight,
    std::conditional_t<std::is_same_v<Weight, NarrowFixed16>, int16_t, float>>;

// True where a vector takes two registers and there are only sixteen.
template <typename Isa>
inline constexpr bool kFewRegisters = Isa::kRegisters < 16;

// Hides where a pointer came from. The compiler then keeps it in a register,
// where it would otherwise compute it afresh for every load.
template <typename T>
SM_INLINE T* Opaque(T* pointer) {
  asm("" : "+r"(pointer));
  return pointer;
}

}  // namespace sparse_matmul::internal

#endif  // NUMERICS_KERNELS_GENERIC_PRELUDE_H_
