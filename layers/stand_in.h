// The weights that are packed where an ISA has no kernel for their own type.

#ifndef LAYERS_STAND_IN_H_
#define LAYERS_STAND_IN_H_

#include "sparse_matmul/internal/block_csr.h"

namespace sparse_matmul::internal {

// The same numbers: float16 as float32, and int8 or int8x16 as fixed16.
BlockCsr StandInFor(const BlockCsr& matrix);

}  // namespace sparse_matmul::internal

#endif  // LAYERS_STAND_IN_H_
