// Finds the values whose rounding the rest of a graph would magnify.
//
// An integer product's error is small beside its largest result, but not beside
// the others. That is harmless until something makes small values matter.

#ifndef LAYERS_MODEL_PRECISION_HAZARDS_H_
#define LAYERS_MODEL_PRECISION_HAZARDS_H_

#include <cstdint>
#include <vector>

#include "layers/model/graph/graph.h"

namespace sparse_matmul::internal {

enum class Hazard : uint8_t {
  kNone,
  kLogarithm,
  kSquareRoot,  // Which does no harm to a sum of squares.
  kHigherRoot,
  kDivision,
  kDecision,      // A comparison, a draw or an index, which any error can flip.
  kCancellation,  // It is taken from an input that it may nearly equal.
};

// By value: a hazard that it reaches. `graph` is valid and float32.
std::vector<Hazard> FindHazards(const Graph& graph);

// By value: whether its elements may still be in the caller's units, about
// whose sizes the graph says nothing.
std::vector<bool> FindRawValues(const Graph& graph);

// Whether `output` may be sound, in which a steady offset counts for nothing.
bool MayBeWaveform(const Graph& graph, const Port& output);

// Whether errors in the inputs of `node` stop there, because it forgets, bounds
// or averages them.
bool AbsorbsErrors(const Graph& graph, const Node& node);

}  // namespace sparse_matmul::internal

#endif  // LAYERS_MODEL_PRECISION_HAZARDS_H_
