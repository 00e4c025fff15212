// The first half of the type `auto`: a type for each matrix, judged from the
// graph and the weights alone, and the same on every machine.
//
// fixed16 is fastest, but rounds inputs beside the largest of their vector, and
// weights beside the largest of their row. With its input in halves it rounds
// both about 20 dB more finely. float16 rounds only the weights, each beside
// itself. Those two pay when a model overflows the cache. None serves where a
// small result matters beside large ones.

#ifndef LAYERS_MODEL_PRECISION_PROPOSE_TYPES_H_
#define LAYERS_MODEL_PRECISION_PROPOSE_TYPES_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "layers/model/graph/graph.h"

namespace sparse_matmul::internal {

struct TypeChoice {
  ElementType type = ElementType::kFloat32;
  std::string reason;
  ElementType fallback = ElementType::kFloat32;  // If `type` fails a test.
  bool scales_columns = false;                   // For an integer type.
  // For fixed16: its input, and whether to try halves before `fallback`.
  InputType input = InputType::kAsWeights;
  bool halves_would_pay = false;
  bool needs_trial = true;
};

// One for each matrix of a valid float32 graph, in order.
std::vector<TypeChoice> ProposeTypes(const Graph& graph);

// Such a graph, with each matrix rounded to its type. An error names one.
absl::StatusOr<Graph> WithTypes(Graph graph,
                                const std::vector<TypeChoice>& choices);

}  // namespace sparse_matmul::internal

#endif  // LAYERS_MODEL_PRECISION_PROPOSE_TYPES_H_
