// The instructions of a product's inner loop. They are volatile assembly so
// that they stay in the order of schedule.h. Given intrinsics, g++ gathers a
// step's loads at its top, and spills them.

#ifndef NUMERICS_KERNELS_NEON_INSTRUCTIONS_H_
#define NUMERICS_KERNELS_NEON_INSTRUCTIONS_H_

#include <arm_neon.h>

#include "numerics/kernels/generic/prelude.h"
#include "numerics/kernels/neon/program.h"

namespace sparse_matmul::internal::neon {

// Holds numbers of any type.
using Register = int32x4_t;

// The operands of a load, with a constant offset in a register too if asked.
#define SM_LOAD(instruction, result)                                           \
  if constexpr (kOffsetInRegister) {                                           \
    asm volatile(instruction ", [%1, %x2]"                                     \
                 : result                                                      \
                 : "r"(from), "rZ"(offset));                                   \
  } else {                                                                     \
    asm volatile(instruction ", [%1, %2]" : result : "r"(from), "rI"(offset)); \
  }

template <typename Index, bool kOffsetInRegister>
SM_INLINE uintptr_t LoadIndex(uintptr_t from, ptrdiff_t offset) {
  uintptr_t index = 0;
  if constexpr (sizeof(Index) == 2) {
    SM_LOAD("ldrh %w0", "=r"(index))
  } else {
    SM_LOAD("ldr %w0", "=r"(index))
  }
  return index;
}

template <int kBytes, bool kOffsetInRegister>
SM_INLINE Register Load(uintptr_t from, ptrdiff_t offset) {
  Register v;
  if constexpr (kBytes == 16) {
    SM_LOAD("ldr %q0", "=w"(v))
  } else if constexpr (kBytes == 8) {
    SM_LOAD("ldr %d0", "=w"(v))
  } else {
    static_assert(kBytes == 4);
    SM_LOAD("ldr %s0", "=w"(v))
  }
  return v;
}

#undef SM_LOAD

// From element `index` of an array, whose elements have 1 or `kBytes` bytes.
template <int kBytes, int kElementBytes>
SM_INLINE Register LoadElement(uintptr_t array, uintptr_t index) {
  Register v;
  if constexpr (kElementBytes == 4) {
    asm volatile("ldr %s0, [%1, %2, lsl 2]" : "=w"(v) : "r"(array), "r"(index));
  } else if constexpr (kElementBytes == 2) {
    asm volatile("ldr %h0, [%1, %2, lsl 1]" : "=w"(v) : "r"(array), "r"(index));
  } else {
    v = Load<kBytes, true>(array, static_cast<ptrdiff_t>(index));
  }
  return v;
}

template <int kBytes>
SM_INLINE uintptr_t AddressOf(uintptr_t array, uintptr_t index) {
  uintptr_t address = 0;
  asm volatile("add %0, %1, %2, lsl %3"
               : "=r"(address)
               : "r"(array), "r"(index), "n"(kBytes / 2));
  return address;
}

template <int kAmount>
SM_INLINE uintptr_t Increase(uintptr_t number) {
  asm volatile("add %0, %0, %1" : "+r"(number) : "n"(kAmount));
  return number;
}

template <int kBytes>
SM_INLINE Register Join(Register a, Register b) {
  Register v;
  if constexpr (kBytes == 8) {
    asm volatile("zip1 %0.2d, %1.2d, %2.2d" : "=w"(v) : "w"(a), "w"(b));
  } else if constexpr (kBytes == 4) {
    asm volatile("zip1 %0.2s, %1.2s, %2.2s" : "=w"(v) : "w"(a), "w"(b));
  } else {
    static_assert(kBytes == 2);
    asm volatile("zip1 %0.4h, %1.4h, %2.4h" : "=w"(v) : "w"(a), "w"(b));
  }
  return v;
}

template <Arithmetic kArithmetic>
SM_INLINE Register Widen(Register halves) {
  Register v;
  if constexpr (kArithmetic == Arithmetic::kBfloat16) {
    asm volatile("shll %0.4s, %1.4h, 16" : "=w"(v) : "w"(halves));
  } else {
    asm volatile("fcvtl %0.4s, %1.4h" : "=w"(v) : "w"(halves));
  }
  return v;
}

template <int kPair>
SM_INLINE Register Repeat(Register bytes) {
  Register v;
  asm volatile("dup %0.8h, %1.h[%2]" : "=w"(v) : "w"(bytes), "n"(kPair));
  return v;
}

template <int kHalf>
SM_INLINE Register Nibbles(Register bytes) {
  Register v;
  if constexpr (kHalf == 0) {
    asm volatile("and %0.16b, %1.16b, %2.16b"
                 : "=w"(v)
                 : "w"(bytes), "w"(vdupq_n_u8(0x0F)));
  } else {
    asm volatile("ushr %0.16b, %1.16b, 4" : "=w"(v) : "w"(bytes));
  }
  return v;
}

SM_INLINE Register Pick(Register bytes, Register indices) {
  Register v;
  asm volatile("tbl %0.16b, {%1.16b}, %2.16b"
               : "=w"(v)
               : "w"(bytes), "w"(indices));
  return v;
}

SM_INLINE Register PartBytes(Register numbers) {
  return Pick(numbers, Register{0x06040200, 0x07050301, 0, 0});
}

SM_INLINE Register SignLowBytes(Register bytes) {
  Register v;
  asm volatile("eor %0.8b, %1.8b, %2.8b"
               : "=w"(v)
               : "w"(bytes), "w"(vcreate_u8(0x80808080)));
  return v;
}

template <int kHalf>
SM_INLINE Register Multiply(Register a, Register b) {
  Register v;
  if constexpr (kHalf == 0) {
    asm volatile("smull %0.8h, %1.8b, %2.8b" : "=w"(v) : "w"(a), "w"(b));
  } else {
    asm volatile("smull2 %0.8h, %1.16b, %2.16b" : "=w"(v) : "w"(a), "w"(b));
  }
  return v;
}

template <int kHalf>
SM_INLINE Register MultiplyMore(Register a, Register b, Register v) {
  if constexpr (kHalf == 0) {
    asm volatile("smlal %0.8h, %1.8b, %2.8b" : "+w"(v) : "w"(a), "w"(b));
  } else {
    asm volatile("smlal2 %0.8h, %1.16b, %2.16b" : "+w"(v) : "w"(a), "w"(b));
  }
  return v;
}

SM_INLINE Register AddPairs(Register products, Register sum) {
  asm volatile("sadalp %0.4s, %1.8h" : "+w"(sum) : "w"(products));
  return sum;
}

// A dot product by its encoding, with symbols for the registers' numbers. No
// way of naming the extension suits every assembler and leaves other code as it
// is.
#define SM_SDOT(opcode)                                                      \
  ".ifndef .Lnumber_v0\n"                                                    \
  ".irp n,0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24," \
  "25,26,27,28,29,30,31\n"                                                   \
  ".set .Lnumber_v\\n, \\n\n"                                                \
  ".endr\n"                                                                  \
  ".endif\n"                                                                 \
  ".inst " #opcode " + .Lnumber_%0 + (.Lnumber_%1 << 5) + (.Lnumber_%2 << 16)"

template <Arithmetic kArithmetic, int kHalf>
SM_INLINE Register MultiplyAdd(Register a, Register b, Register sum) {
  if constexpr (kArithmetic == Arithmetic::kInt8Dot) {
    // sdot %0.4s, %1.16b, %2.16b
    asm volatile(SM_SDOT(0x4E809400) : "+w"(sum) : "w"(a), "w"(b));
  } else if constexpr (kArithmetic != Arithmetic::kFixed16) {
    asm volatile("fmla %0.4s, %1.4s, %2.4s" : "+w"(sum) : "w"(a), "w"(b));
  } else if constexpr (kHalf == 0) {
    asm volatile("smlal %0.4s, %1.4h, %2.4h" : "+w"(sum) : "w"(a), "w"(b));
  } else {
    asm volatile("smlal2 %0.4s, %1.8h, %2.8h" : "+w"(sum) : "w"(a), "w"(b));
  }
  return sum;
}

// A 16-bit element must be in one of the first 16 registers, which "x" asks
// for.
template <Arithmetic kArithmetic, int kHalf, int kElement>
SM_INLINE Register MultiplyAddByElement(Register a, Register b, Register sum) {
  if constexpr (IsDot(kArithmetic) && kElement == 0) {
    // sdot %0.4s, %1.16b, %2.4b[0]
    asm volatile(SM_SDOT(0x4F80E000) : "+w"(sum) : "w"(a), "w"(b));
  } else if constexpr (IsDot(kArithmetic)) {
    static_assert(kElement == 1);  // sdot %0.4s, %1.16b, %2.4b[1]
    asm volatile(SM_SDOT(0x4FA0E000) : "+w"(sum) : "w"(a), "w"(b));
  } else if constexpr (kArithmetic != Arithmetic::kFixed16) {
    asm volatile("fmla %0.4s, %1.4s, %2.s[%3]"
                 : "+w"(sum)
                 : "w"(a), "w"(b), "n"(kElement));
  } else if constexpr (kHalf == 0) {
    asm volatile("smlal %0.4s, %1.4h, %2.h[%3]"
                 : "+w"(sum)
                 : "w"(a), "x"(b), "n"(kElement));
  } else {
    asm volatile("smlal2 %0.4s, %1.8h, %2.h[%3]"
                 : "+w"(sum)
                 : "w"(a), "x"(b), "n"(kElement));
  }
  return sum;
}

#undef SM_SDOT

}  // namespace sparse_matmul::internal::neon

#endif  // NUMERICS_KERNELS_NEON_INSTRUCTIONS_H_
