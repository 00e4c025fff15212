// A model as plain data: what importers build, files hold and plans are made
// from.
//
// A step moves float vectors, called values, through nodes. Values are numbered
// from zero, and each has exactly one source: a model input, a state or a node.

#ifndef LAYERS_MODEL_GRAPH_H_
#define LAYERS_MODEL_GRAPH_H_

#include <string>
#include <variant>
#include <vector>

#include "absl/status/status.h"
#include "sparse_matmul/internal/block_csr.h"

namespace sparse_matmul::internal {

// The largest magnitude of a fixed16 weight or input. -32768 is never used.
inline constexpr int kMaxFixed16 = 32767;

// Weights, with what it takes to read fixed16 ones as real numbers.
struct Matrix {
  BlockCsr weights;

  // The rest is for fixed16 only. A weight is its integer times its row's
  // scale.
  std::vector<float> row_scales;
  // Inputs are scaled to integers in [-input_limit, input_limit]. It is in
  // [1, kMaxFixed16], and each row's sum of magnitudes times it fits in int32,
  // so no sum can wrap.
  int input_limit = 0;
};

// output = matrix * input + bias, with one input and one output.
struct Linear {
  Matrix matrix;
  std::vector<float> bias;  // One for each row.
};

using Operation = std::variant<Linear>;

struct Node {
  std::string name;
  std::vector<int> inputs;
  std::vector<int> outputs;
  Operation operation;
};

// A value that the caller supplies or receives. A model has at least one input
// and one output. No two inputs, two outputs or two states share a name.
struct Port {
  std::string name;
  int value = 0;
};

// At each step `previous` holds what `next` held at the step before.
struct State {
  std::string name;
  int previous = 0;
  int next = 0;
  std::vector<float> initial;  // `previous` at the first step.
};

struct Graph {
  std::vector<int> value_sizes;
  std::vector<Port> inputs;
  std::vector<Port> outputs;
  std::vector<State> states;
  std::vector<Node> nodes;  // Each comes after the sources of its inputs.
};

// Checks everything that this header and BlockCsr promise, that all numbers are
// finite and that sizes are within limits. A valid graph is safe to run.
absl::Status Validate(const Graph& graph);

}  // namespace sparse_matmul::internal

#endif  // LAYERS_MODEL_GRAPH_H_
