#include "layers/model/graph/graph_builder.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "numerics/platform/status_macros.h"

namespace sparse_matmul::internal {

Linear MakeLinear(absl::Span<const float> weights, std::vector<float> bias,
                  int positions) {
  const auto rows = static_cast<int>(bias.size());
  const auto cols = static_cast<int>(weights.size() / rows);
  std::vector<uint8_t> mask(weights.size());
  std::transform(weights.begin(), weights.end(), mask.begin(),
                 [](float weight) { return weight != 0; });
  Linear linear{{}, std::move(bias), positions};
  linear.matrix.weights = ToBlockCsr(
      {ElementType::kFloat32, rows, cols, weights.data(), mask}, {4, 4});
  return linear;
}

int GraphBuilder::AddInput(std::string name, int size) {
  graph_.inputs.push_back({std::move(name), AddValue(size)});
  return graph_.inputs.back().value;
}

void GraphBuilder::AddOutput(std::string name, int value, double latency) {
  graph_.outputs.push_back({std::move(name), value, latency});
}

int GraphBuilder::AddState(std::string name, std::vector<float> initial) {
  const int value = AddValue(static_cast<int>(initial.size()));
  graph_.states.push_back({std::move(name), value, value, std::move(initial)});
  return value;
}

void GraphBuilder::SetNext(int state, int next) {
  for (State& candidate : graph_.states) {
    if (candidate.previous == state) candidate.next = next;
  }
}

int GraphBuilder::AddLinear(std::string name, Linear linear, int input) {
  const int outputs = linear.positions * linear.matrix.weights.rows;
  return AddNode(std::move(name), std::move(linear), {input}, outputs);
}

int GraphBuilder::AddConstant(std::string name, std::vector<float> values) {
  const auto outputs = static_cast<int>(values.size());
  return AddNode(std::move(name), Constant{std::move(values)}, {}, outputs);
}

int GraphBuilder::AddGather(std::string name, std::vector<int> inputs,
                            std::vector<int32_t> indices) {
  const auto outputs = static_cast<int>(indices.size());
  return AddNode(std::move(name), Gather{std::move(indices)}, std::move(inputs),
                 outputs);
}

int GraphBuilder::AddSlice(std::string name, int input, int begin, int size) {
  std::vector<int32_t> indices(size);
  std::iota(indices.begin(), indices.end(), begin);
  return AddGather(std::move(name), {input}, std::move(indices));
}

int GraphBuilder::AddUnary(std::string name, Unary unary, int input) {
  return AddNode(std::move(name), unary, {input}, size(input));
}

int GraphBuilder::AddBinary(std::string name, BinaryFunction function, int a,
                            int b) {
  return AddNode(std::move(name), Binary{function}, {a, b},
                 std::max(size(a), size(b)));
}

int GraphBuilder::AddReduce(std::string name, Reduction function, int input,
                            int outputs) {
  return AddNode(std::move(name), Reduce{function}, {input}, outputs);
}

int GraphBuilder::AddGruCell(std::string name, int x, int h, int state) {
  return AddNode(std::move(name), GruCell{}, {x, h, state}, size(state));
}

int GraphBuilder::AddSample(std::string name, int logits, int uniforms) {
  return AddNode(std::move(name), Sample{}, {logits, uniforms}, size(uniforms));
}

int GraphBuilder::AddSelect(std::string name, int values, int indices) {
  return AddNode(std::move(name), Select{}, {values, indices}, size(indices));
}

int GraphBuilder::AddWhere(std::string name, int condition, int yes, int no) {
  return AddNode(std::move(name), Where{}, {condition, yes, no},
                 std::max({size(condition), size(yes), size(no)}));
}

int GraphBuilder::AddDft(std::string name, Dft dft, int input) {
  const int64_t runs = size(input) / std::max<int64_t>(dft.input_run(), 1);
  return AddNode(
      std::move(name), dft, {input},
      static_cast<int>(std::max<int64_t>(runs * dft.output_run(), 1)));
}

int GraphBuilder::AddContract(std::string name, Contract contract, int a,
                              int b) {
  return AddNode(std::move(name), contract, {a, b},
                 size(a) / contract.depth * contract.cols);
}

int GraphBuilder::AddDepthwise(std::string name, Depthwise filter, int input) {
  const int outputs = size(input) / filter.taps();
  return AddNode(std::move(name), std::move(filter), {input}, outputs);
}

std::vector<int> GraphBuilder::AddScan(std::string name, Scan scan,
                                       std::vector<int> inputs) {
  const int hidden = scan.recurrent.positions * scan.units();
  const int cells = scan.is_lstm() ? scan.batch * scan.units() : 0;
  AddNode(std::move(name), std::move(scan), std::move(inputs), hidden);
  std::vector<int>& outputs = graph_.nodes.back().outputs;
  if (cells > 0) outputs.push_back(AddValue(cells));
  return outputs;
}

GraphBuilder::LstmValues GraphBuilder::AddLstmCell(std::string name, int x,
                                                   int h, int cell) {
  const int hidden =
      AddNode(std::move(name), LstmCell{}, {x, h, cell}, size(cell));
  const int new_cell = AddValue(size(cell));
  graph_.nodes.back().outputs.push_back(new_cell);
  return {hidden, new_cell};
}

std::vector<int> GraphBuilder::AddGraph(const std::string& prefix,
                                        const Graph& graph,
                                        const std::vector<int>& inputs) {
  std::vector<int> numbers(graph.value_sizes.size());
  for (size_t i = 0; i < inputs.size(); ++i)
    numbers[graph.inputs[i].value] = inputs[i];
  for (const State& state : graph.states)
    numbers[state.previous] = AddState(prefix + state.name, state.initial);
  for (const Node& node : graph.nodes) {
    Node& copy = graph_.nodes.emplace_back(node);
    copy.name.insert(0, prefix);
    for (int& value : copy.inputs) value = numbers[value];
    for (int& value : copy.outputs) {
      numbers[value] = AddValue(graph.value_sizes[value]);
      value = numbers[value];
    }
  }
  for (const State& state : graph.states)
    SetNext(numbers[state.previous], numbers[state.next]);
  std::vector<int> outputs;
  outputs.reserve(graph.outputs.size());
  for (const Port& port : graph.outputs) outputs.push_back(numbers[port.value]);
  return outputs;
}

absl::StatusOr<Graph> GraphBuilder::Finish() && {
  SM_RETURN_IF_ERROR(Validate(graph_));
  return std::move(graph_);
}

int GraphBuilder::AddValue(int size) {
  graph_.value_sizes.push_back(size);
  return static_cast<int>(graph_.value_sizes.size()) - 1;
}

int GraphBuilder::AddNode(std::string name, Operation operation,
                          std::vector<int> inputs, int output_size) {
  const int output = AddValue(output_size);
  graph_.nodes.push_back(
      {std::move(name), std::move(inputs), {output}, std::move(operation)});
  return output;
}

}  // namespace sparse_matmul::internal
