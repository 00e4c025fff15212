// The type in which products are summed.

#ifndef SPARSE_MATMUL_NUMERICS_TYPE_UTILS_H_
#define SPARSE_MATMUL_NUMERICS_TYPE_UTILS_H_

#include "sparse_matmul/numerics/fixed_types.h"
#include "sparse_matmul/numerics/float16_types.h"

namespace csrblocksparse {

// float for any two of float, bfloat16 and fp16.
template <typename A, typename B>
struct TypeOfProduct {
  static_assert(!IsFixedType<A>::value && !IsFixedType<B>::value,
                "A fixed16 multiplies only another fixed16");
  using type = float;
};

// The fixed32 whose fraction bits are those of both factors together.
template <int kExponentA, int kExponentB>
struct TypeOfProduct<fixed16<kExponentA>, fixed16<kExponentB>> {
  using type = fixed32<kExponentA + kExponentB + 1>;
};

}  // namespace csrblocksparse

#endif  // SPARSE_MATMUL_NUMERICS_TYPE_UTILS_H_
