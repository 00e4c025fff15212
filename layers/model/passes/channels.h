// A narrow causal graph, taken apart into single floats. Gathers and states
// vanish: each read names the float that was computed, and how long ago.

#ifndef LAYERS_MODEL_PASSES_CHANNELS_H_
#define LAYERS_MODEL_PASSES_CHANNELS_H_

#include <cstdint>
#include <optional>
#include <vector>

#include "layers/model/graph/graph.h"
#include "numerics/kernels/stack_operands.h"

namespace sparse_matmul::internal {

struct Tap {
  int channel = 0;
  int age = 0;  // In steps.
};

// One float of each step.
struct Channel {
  enum class Kind : uint8_t {
    kUnused,
    kInput,
    kConstant,
    kProduct,  // The activation of its bias plus each tap times its weight.
    kUnary,
    kBinary,
    kTotal,  // A product computes it, as its `total`.
  };

  Kind kind = Kind::kUnused;
  // It reads only channels of earlier turns. Inputs and constants have turn 0.
  int turn = 0;
  std::vector<Tap> taps = {};
  std::vector<float> weights = {};
  float bias = 0;  // Or a constant's number.
  RowActivation activation = RowActivation::kIdentity;
  Unary unary = {};  // A product has only its parameters.
  BinaryFunction binary = {};

  // A product may also give its sum with `addend`.
  std::optional<int> total = std::nullopt;
  Tap addend = {};

  // Where its past lies in a saved state, from the latest step back.
  std::vector<int32_t> places = {};
};

struct Channels {
  // The floats of the model's input come first.
  std::vector<Channel> all;
  std::vector<Tap> outputs;  // For each float of the model's output.
};

// There are none unless `graph`, which is valid, is a stack: it has few inputs
// and outputs, narrow float32 layers, and states that only delay.
std::optional<Channels> TraceChannels(const Graph& graph);

// The numbers of those in use, by turn.
std::vector<int> InTurn(const Channels& channels);

// By channel, the taps on it.
std::vector<int> CountReads(const Channels& channels);

}  // namespace sparse_matmul::internal

#endif  // LAYERS_MODEL_PASSES_CHANNELS_H_
