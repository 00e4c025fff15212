// Loops, for a known number of turns or over the time axis.

#ifndef TOOLS_IMPORT_FRONT_LAYERS_LOOP_H_
#define TOOLS_IMPORT_FRONT_LAYERS_LOOP_H_

#include <cstddef>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "tools/import/front/context.h"
#include "tools/import/front/tensor.h"

namespace sparse_matmul::internal::importer {

// Fails unless `condition` is one constant, the same for any length of time.
absl::StatusOr<bool> IsTrue(const Tensor& condition);

struct LoopBody {
  // Maps [turn, condition, carried...] to [condition, carried...,
  // collected...].
  absl::FunctionRef<absl::StatusOr<std::vector<Tensor>>(
      const std::vector<Tensor>&)>
      run;
  // Whether it hands input `i` on as it is, as it does with weights.
  absl::FunctionRef<bool(size_t i)> passes_through;
};

// Unrolls the loop or, if `turns` is the length of the time axis, runs one turn
// a step. `turns` may be empty and `condition` null. Returns what is carried,
// and then what is collected, along a new first axis.
absl::StatusOr<std::vector<Tensor>> Iterate(const Context& context,
                                            const Elements& turns,
                                            const Tensor* condition,
                                            const std::vector<Tensor>& carried,
                                            const LoopBody& body);

}  // namespace sparse_matmul::internal::importer

#endif  // TOOLS_IMPORT_FRONT_LAYERS_LOOP_H_
