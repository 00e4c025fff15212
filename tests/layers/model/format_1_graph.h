// The graph that testdata/format_1.smm holds. Neither may ever change.

#ifndef TESTS_LAYERS_MODEL_FORMAT_1_GRAPH_H_
#define TESTS_LAYERS_MODEL_FORMAT_1_GRAPH_H_

#include <cstddef>
#include <cstdint>
#include <vector>

#include "layers/model/graph/graph.h"
#include "sparse_matmul/internal/block_csr.h"
#include "sparse_matmul/internal/number_format.h"

namespace sparse_matmul::internal {

// A dense layer whose weights count up from one.
inline Linear CountingLayer(ElementType type, int rows, int cols,
                            BlockShape block) {
  const std::vector<uint8_t> mask(static_cast<size_t>(rows) * cols, 1);
  std::vector<uint8_t> values(mask.size() * SizeOf(type));
  for (size_t i = 0; i < mask.size(); ++i) {
    const auto weight = static_cast<float>(i + 1);
    FromFloats(&weight, 1, {type}, &values[i * SizeOf(type)]);
  }
  Linear linear;
  linear.matrix.weights =
      ToBlockCsr({type, rows, cols, values.data(), mask}, block);
  if (type == ElementType::kFixed16) {
    linear.matrix.row_scales.assign(rows, 0.125F);
    linear.matrix.input_limit = 8191;
  }
  linear.bias.assign(rows, -0.5F);
  return linear;
}

// Uses every field and weight type of format 1.
inline Graph Format1Graph() {
  Graph graph;
  graph.value_sizes = {5, 2, 3, 3, 2, 3, 1};
  graph.inputs = {{"audio", 0}, {"gain", 1}};
  graph.outputs = {{"mask", 4}, {"level", 6}};
  graph.states = {{"memory", 2, 3, {1, 2, 3}}};
  graph.nodes = {
      {"a", {0}, {3}, CountingLayer(ElementType::kFloat32, 3, 5, {4, 4})},
      {"b", {2}, {4}, CountingLayer(ElementType::kFixed16, 2, 3, {1, 4})},
      {"c", {1}, {5}, CountingLayer(ElementType::kBfloat16, 3, 2, {16, 1})},
      {"d", {5}, {6}, CountingLayer(ElementType::kFloat16, 1, 3, {1, 1})}};
  return graph;
}

}  // namespace sparse_matmul::internal

#endif  // TESTS_LAYERS_MODEL_FORMAT_1_GRAPH_H_
