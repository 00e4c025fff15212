// A model as plain data: what importers build, files hold and plans are made
// from.
//
// A step moves float vectors, called values, through nodes. Values are numbered
// from zero, and each has exactly one source: a model input, a state or a node.

#ifndef LAYERS_MODEL_GRAPH_GRAPH_H_
#define LAYERS_MODEL_GRAPH_GRAPH_H_

#include <string>
#include <vector>

#include "absl/status/status.h"
#include "layers/model/ops/operations.h"
#include "sparse_matmul/metadata.h"

namespace sparse_matmul::internal {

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
  // For an output, the steps that pass before its first frame. If a step has
  // several frames, this may be a fraction.
  double latency = 0;
};

// At each step `previous` holds what `next` held at the step before.
struct State {
  std::string name;
  int previous = 0;
  int next = 0;
  std::vector<float> initial;  // `previous` at the first step.
};

// What the source of a model says about it. A step never reads this.
struct Description {
  double sample_rate = 0;                    // Zero if it is not known.
  std::vector<MetadataEntry> metadata = {};  // No two share a key.
  // Its own runtime rounds the inputs of products. No file holds this.
  bool rounds_inputs = false;
};

struct Graph {
  std::vector<int> value_sizes;
  std::vector<Port> inputs;
  std::vector<Port> outputs;
  std::vector<State> states;
  std::vector<Node> nodes;  // Each comes after the sources of its inputs.
  Description description = {};
};

// The matrix of a node, with its bias, or null. Rounding and pruning reach each
// through this.
const Linear* LayerOf(const Node& node);
Linear* LayerOf(Node& node);

// For such a node, a value of the vectors that its matrix multiplies. Those of
// a Scan are a step ahead.
int VectorsOf(const Node& node);

// That of the latest output.
double LatencyOf(const Graph& graph);

// The floats in some of a graph's ports, and in all its states.
int TotalSize(const Graph& graph, const std::vector<Port>& ports);
int StateSize(const Graph& graph);

// Checks everything that this header and BlockCsr promise, that all numbers but
// a Constant's are finite and that sizes are within limits. A valid graph is
// safe to run.
absl::Status Validate(const Graph& graph);

}  // namespace sparse_matmul::internal

#endif  // LAYERS_MODEL_GRAPH_GRAPH_H_
