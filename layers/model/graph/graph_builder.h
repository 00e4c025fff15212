// Assembles a float32 graph, node by node.

#ifndef LAYERS_MODEL_GRAPH_GRAPH_BUILDER_H_
#define LAYERS_MODEL_GRAPH_GRAPH_BUILDER_H_

#include <cstddef>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "layers/model/graph/graph.h"

namespace sparse_matmul::internal {

// A Linear with these row-major weights, whose number is a multiple of the
// bias's. There is at least one.
Linear MakeLinear(absl::Span<const float> weights, std::vector<float> bias,
                  int positions = 1);

// Functions take and return the numbers of values. Sizes that do not fit
// together are reported by `Finish`, so an importer that can say more should
// check them first.
class GraphBuilder {
 public:
  int size(int value) const { return graph_.value_sizes[value]; }

  int AddInput(std::string name, int size);
  void AddOutput(std::string name, int value, double latency = 0);

  // Returns the state as it is at the start of a step. Until `SetNext` is
  // called for that value, it never changes.
  int AddState(std::string name, std::vector<float> initial);
  void SetNext(int state, int next);

  // Each adds a node called `name`.
  int AddLinear(std::string name, Linear linear, int input);
  int AddConstant(std::string name, std::vector<float> values);
  int AddGather(std::string name, std::vector<int> inputs,
                std::vector<int32_t> indices);
  int AddSlice(std::string name, int input, int begin, int size);
  int AddUnary(std::string name, Unary unary, int input);
  int AddBinary(std::string name, BinaryFunction function, int a, int b);
  int AddReduce(std::string name, Reduction function, int input, int outputs);
  int AddGruCell(std::string name, int x, int h, int state);
  int AddSample(std::string name, int logits, int uniforms);
  int AddSelect(std::string name, int values, int indices);
  int AddWhere(std::string name, int condition, int yes, int no);
  int AddDft(std::string name, Dft dft, int input);
  int AddContract(std::string name, Contract contract, int a, int b);
  int AddDepthwise(std::string name, Depthwise filter, int input);
  // Returns all its outputs.
  std::vector<int> AddScan(std::string name, Scan scan,
                           std::vector<int> inputs);

  struct LstmValues {
    int hidden;
    int cell;
  };
  LstmValues AddLstmCell(std::string name, int x, int h, int cell);

  // Copies a valid graph, which reads `inputs` in place of its own, and returns
  // its outputs. The names of its nodes and states get the `prefix`.
  std::vector<int> AddGraph(const std::string& prefix, const Graph& graph,
                            const std::vector<int>& inputs);

  size_t nodes() const { return graph_.nodes.size(); }
  Description& description() { return graph_.description; }

  // The graph, if it is valid.
  absl::StatusOr<Graph> Finish() &&;
  // The graph as it stands, for an importer that has more to do to it.
  Graph Release() && { return std::move(graph_); }

 private:
  int AddValue(int size);
  int AddNode(std::string name, Operation operation, std::vector<int> inputs,
              int output_size);

  Graph graph_;
};

}  // namespace sparse_matmul::internal

#endif  // LAYERS_MODEL_GRAPH_GRAPH_BUILDER_H_
