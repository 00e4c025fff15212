// Several vectors as one. A function such as exp is a chain of operations that
// is longer than a CPU looks ahead, and this keeps several chains in step.

#ifndef NUMERICS_KERNELS_GENERIC_INTERLEAVED_H_
#define NUMERICS_KERNELS_GENERIC_INTERLEAVED_H_

#include "numerics/kernels/generic/prelude.h"

namespace sparse_matmul::internal {

// It has the primitives of scalar/isa.h that elementwise functions need.
template <typename Isa, int kCount>
struct Interleaved {
  struct Floats {
    typename Isa::Floats parts[kCount];
  };
  struct Ints {
    typename Isa::Ints parts[kCount];
  };

  static SM_INLINE Floats Read(const float* from) {
    return Each<Floats>([&](ptrdiff_t i) SM_INLINED {
      return Isa::template Gather<typename Isa::Floats, 1>(
          {from + i * kInPart});
    });
  }
  static SM_INLINE void Write(const Floats& v, float* to) {
    SM_UNROLL
    for (ptrdiff_t i = 0; i < kCount; ++i)
      Isa::template Scatter<typename Isa::Floats, 1>(v.parts[i],
                                                     {to + i * kInPart});
  }

  static SM_INLINE Floats Splat(float value) {
    return Same<Floats>(Isa::Splat(value));
  }
  static SM_INLINE Ints Splat(int32_t value) {
    return Same<Ints>(Isa::Splat(value));
  }

  template <typename Vector>
  static SM_INLINE Vector InRegister(const Vector& v) {
    return v;
  }

// Defines a primitive that applies `Isa`'s to each part.
#define SM_FOR_EACH_PART(Result, Name)                                        \
  template <typename... Vectors>                                              \
  static SM_INLINE auto Name(const Vectors&... v) {                           \
    return Each<Result>([&](int i)                                            \
                            SM_INLINED { return Isa::Name(v.parts[i]...); }); \
  }

  SM_FOR_EACH_PART(std::common_type_t<Vectors...>, Add)
  SM_FOR_EACH_PART(Floats, Subtract)
  SM_FOR_EACH_PART(Floats, Multiply)
  SM_FOR_EACH_PART(Floats, Divide)
  SM_FOR_EACH_PART(Floats, FusedMultiplyAdd)
  SM_FOR_EACH_PART(Floats, Min)
  SM_FOR_EACH_PART(Floats, Max)
  SM_FOR_EACH_PART(Floats, IfLess)
  SM_FOR_EACH_PART(Floats, FromBits)
  SM_FOR_EACH_PART(Floats, ToFloats)
  SM_FOR_EACH_PART(Ints, ToInts)
  SM_FOR_EACH_PART(Ints, BitsOf)
  SM_FOR_EACH_PART(Ints, And)
  SM_FOR_EACH_PART(Ints, ShiftLeft)
  SM_FOR_EACH_PART(Ints, ShiftRight)
#undef SM_FOR_EACH_PART

 private:
  static constexpr int kInPart = sizeof(typename Isa::Floats) / sizeof(float);

  // The compiler may not move one part's chain ahead of another's.
  template <typename Vector, typename Function>
  static SM_INLINE Vector Each(Function part_at) {
    Vector v;
    SM_UNROLL
    for (int i = 0; i < kCount; ++i) v.parts[i] = Isa::InRegister(part_at(i));
    return v;
  }

  template <typename Vector, typename Part>
  static SM_INLINE Vector Same(Part part) {
    Vector v;
    SM_UNROLL
    for (Part& each : v.parts) each = part;
    return v;
  }
};

}  // namespace sparse_matmul::internal

#endif  // NUMERICS_KERNELS_GENERIC_INTERLEAVED_H_
