// Holds an implementation of the elementwise functions to NumPy's answers.

#ifndef TESTS_LAYERS_MODEL_NUMPY_ANSWERS_H_
#define TESTS_LAYERS_MODEL_NUMPY_ANSWERS_H_

#include "absl/functional/function_ref.h"
#include "layers/model/ops/unary.h"
#include "numerics/functions.h"

namespace sparse_matmul::internal {

// Also fails if testdata/numpy_answers.txt lacks a function.
// Given a Unary by value in a loop, clang 22 lets its padding spoil `alpha`.
void ExpectNumpysAnswers(
    absl::FunctionRef<double(const Unary&, double)> unary,
    absl::FunctionRef<double(BinaryFunction, double, double)> binary,
    double relative_error);

}  // namespace sparse_matmul::internal

#endif  // TESTS_LAYERS_MODEL_NUMPY_ANSWERS_H_
