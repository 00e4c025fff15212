// What sparse_matmul/layers/gru_gates.h calls, without its types.

#ifndef SPARSE_MATMUL_INTERNAL_GATES_H_
#define SPARSE_MATMUL_INTERNAL_GATES_H_

#include "sparse_matmul/export.h"
#include "sparse_matmul/internal/number_format.h"

namespace sparse_matmul::internal {

// Updates units [begin, end) of `state`. `recurrent` and `input` each hold the
// reset, update and candidate terms in turn, `state_size` of each.
struct GateOperands {
  int begin = 0;
  int end = 0;
  int state_size = 0;
  NumberFormat term_format;  // kFloat32 or kFixed32.
  const void* recurrent = nullptr;
  const void* input = nullptr;
  NumberFormat state_format;  // kFloat32 or kFixed16.
  void* state = nullptr;
};

using GateKernel = void (*)(const GateOperands& operands);

// The active ISA's. Aborts if SPARSE_MATMUL_ISA is not usable.
SPARSE_MATMUL_EXPORT GateKernel ActiveGruKernel();

// out = a + b, saturating in fixed point. `out` may be `a` or `b`.
SPARSE_MATMUL_EXPORT void AddVectors(ElementType type, const void* a,
                                     const void* b, int count, void* out);

}  // namespace sparse_matmul::internal

#endif  // SPARSE_MATMUL_INTERNAL_GATES_H_
