// Made-up inputs, each of a kind that can expose rounding.

#ifndef LAYERS_MODEL_PRECISION_TEST_SIGNALS_H_
#define LAYERS_MODEL_PRECISION_TEST_SIGNALS_H_

#include <string>
#include <vector>

#include "layers/model/graph/graph.h"

namespace sparse_matmul::internal {

struct Signal {
  std::string name;           // As in "on quiet noise".
  std::vector<float> inputs;  // Those of consecutive steps.
  // It stands for quiet sound, so a waveform's offset must not flatter it.
  bool is_sound = false;
};

// The first is uniform in [-1, 1]. They have the same bits on every machine. A
// larger model gets fewer steps, so that all of them take under a second to
// run, but for the very largest.
std::vector<Signal> MakeTestSignals(const Graph& graph);

}  // namespace sparse_matmul::internal

#endif  // LAYERS_MODEL_PRECISION_TEST_SIGNALS_H_
