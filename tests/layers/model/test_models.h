// Seeded models for the runtime's tests.

#ifndef TESTS_LAYERS_MODEL_TEST_MODELS_H_
#define TESTS_LAYERS_MODEL_TEST_MODELS_H_

#include <cstddef>
#include <string>
#include <vector>

#include "layers/model/graph/graph.h"
#include "layers/model/graph/graph_builder.h"
#include "sparse_matmul/model.h"

namespace sparse_matmul::internal {

// Uniform in [-1, 1].
std::vector<float> RandomFloats(size_t count, unsigned seed);

// Adds a GRU if `recurrent` has three rows for each column, or an LSTM if four,
// with random initial states. `x` holds its x terms. Returns the hidden state.
int AddCell(GraphBuilder& builder, int x, Linear recurrent);

// A state that is shifted at each step, to hold the last frames of a value.
struct History {
  // The frames that a causal convolution takes, from the oldest to this step's.
  int Window(GraphBuilder& builder, const std::string& name, int taps,
             int dilation) const;
  // Where a float lies in the state and the frame, end to end.
  int IndexOf(int size, int age, int i) const;

  int state;
  int frame;
  int length;
  bool time_last;
};
History AddHistory(GraphBuilder& builder, const std::string& name, int frame,
                   int length, bool time_last);

// Every kind of node, wired at random, with values that stay near [-1, 1].
// Several inputs, outputs and states, some of which feed each other directly.
Graph RandomGraph(unsigned seed);

// A GRU, an LSTM and a linear layer, from 7 inputs to 5 outputs.
Graph RecurrentGraph(int units);

// A float32 graph in which a random two of every four weights are left.
Graph ThinnedToTwoFour(Graph graph);

// Gives a float32 graph weights of `type`.
Graph Encoded(Graph graph, ElementType type);

// Writes a graph, and loads it.
Model Loaded(const Graph& graph);

// The same for a float32 graph, with weights of `type`.
Model LoadAs(const Graph& graph, ElementType type);

// The outputs of a new stream on exactly `threads` threads.
std::vector<float> RunModel(const Model& model,
                            const std::vector<float>& inputs, int threads = 1);

}  // namespace sparse_matmul::internal

#endif  // TESTS_LAYERS_MODEL_TEST_MODELS_H_
