// The elementwise half of a GRU step.

#ifndef SPARSE_MATMUL_LAYERS_GRU_GATES_H_
#define SPARSE_MATMUL_LAYERS_GRU_GATES_H_

#include <type_traits>

#include "sparse_matmul/internal/gates.h"
#include "sparse_matmul/internal/number_format.h"
#include "sparse_matmul/internal/require.h"
#include "sparse_matmul/numerics/fixed_types.h"

namespace csrblocksparse {

// How many autoregressive samples the gates multiply in themselves: none. Add
// such terms to `input` beforehand.
enum class ARInputsMode { k0ARInputs };

// `State` is float or a fixed16, and `Input` is float or a fixed32. Every ISA
// gives the same bits.
template <typename State, typename Input, typename Sample = void>
class GruGates {
 public:
  static_assert(std::is_same_v<State, float> || IsFixed16Type<State>::value);
  static_assert(std::is_same_v<Input, float> || IsFixed32Type<Input>::value);

  // Any range works, but multiples of this are fastest. It is the same on every
  // ISA.
  static constexpr int kSIMDWidth = 8;

  // Updates units [start, end) of `state`, and touches no others. `recurrent`,
  // the product with the old state, and `input` each hold the reset, update and
  // candidate terms in turn, `state_size` of each:
  //
  //   r = sigmoid(input_r + recurrent_r)
  //   z = sigmoid(input_z + recurrent_z)
  //   n = tanh(input_n + r * recurrent_n)
  //   state = n + z * (state - n)
  template <ARInputsMode kMode = ARInputsMode::k0ARInputs>
  void GruWithARInput(int start, int end, int state_size,
                      const Input* recurrent, const Input* input,
                      State* state) const {
    namespace internal = sparse_matmul::internal;
    internal::Require(0 <= start && start <= end && end <= state_size,
                      "The range of units is outside the state");
    kernel_({start, end, state_size, internal::FormatOf<Input>(), recurrent,
             input, internal::FormatOf<State>(), state});
  }

 private:
  sparse_matmul::internal::GateKernel kernel_ =
      sparse_matmul::internal::ActiveGruKernel();
};

namespace detail {

// out[i] = a[i] + b[i] for i in [start, end). Fixed point saturates. `out` may
// be `a` or `b`.
template <typename T>
void SumVectors(int start, int end, const T* a, const T* b, T* out) {
  if (start >= end) return;
  sparse_matmul::internal::AddVectors(
      sparse_matmul::internal::FormatOf<T>().type, a + start, b + start,
      end - start, out + start);
}

}  // namespace detail
}  // namespace csrblocksparse

#endif  // SPARSE_MATMUL_LAYERS_GRU_GATES_H_
