// What the importers' fuzzers do with a model that is accepted.

#ifndef TESTS_FUZZ_CONVERT_AND_STEP_H_
#define TESTS_FUZZ_CONVERT_AND_STEP_H_

#include <cstddef>

#include "layers/model/graph/graph.h"

namespace sparse_matmul::internal {

// Does the rest of `convert` to an imported graph, then loads the file and runs
// a step. The bits of `choice` pick the type, sparsity and block shape.
void ConvertAndStep(const Graph& graph, size_t choice);

}  // namespace sparse_matmul::internal

#endif  // TESTS_FUZZ_CONVERT_AND_STEP_H_
