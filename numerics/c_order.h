// Copies strided elements so that they lie end to end.

#ifndef NUMERICS_C_ORDER_H_
#define NUMERICS_C_ORDER_H_

#include "sparse_matmul/numerics/tensor.h"

namespace sparse_matmul::internal {

// `to` has room for all the elements, at any alignment. Returns their end.
// Allocates nothing.
char* CopyInCOrder(const TensorView& from, char* to);

}  // namespace sparse_matmul::internal

#endif  // NUMERICS_C_ORDER_H_
