// Runs a float32 graph in float64, one node at a time, with the C library's
// functions. It shares no arithmetic with the runtime.

#ifndef TESTS_LAYERS_MODEL_GRAPH_ORACLE_H_
#define TESTS_LAYERS_MODEL_GRAPH_ORACLE_H_

#include <vector>

#include "layers/model/graph/graph.h"

namespace sparse_matmul::internal {

double Exactly(Unary unary, double x);
double Exactly(BinaryFunction function, double a, double b);

// The outputs of as many steps as `inputs` holds, from the initial state.
std::vector<double> RunExactly(const Graph& graph,
                               const std::vector<float>& inputs);

double SnrDb(const std::vector<double>& expected,
             const std::vector<float>& actual);

}  // namespace sparse_matmul::internal

#endif  // TESTS_LAYERS_MODEL_GRAPH_ORACLE_H_
