#ifndef LAYERS_MODEL_OPS_DEPTHWISE_H_
#define LAYERS_MODEL_OPS_DEPTHWISE_H_

#include <vector>

#include "layers/model/ops/declare.h"

namespace sparse_matmul::schema {
struct Depthwise;
}  // namespace sparse_matmul::schema

namespace sparse_matmul::internal {

// Filters each channel by itself. The input is [positions, taps, channels], and
// the output is [positions, channels]. Taps are added to the bias in turn.
struct Depthwise {
  int channels() const { return static_cast<int>(bias.size()); }
  int taps() const { return static_cast<int>(weights.size() / bias.size()); }

  std::vector<float> weights;  // [taps, channels]
  std::vector<float> bias;     // One for each channel.
};

const Definition<Depthwise, schema::Depthwise>& DefinitionOf(
    const Depthwise& depthwise);

}  // namespace sparse_matmul::internal

#endif  // LAYERS_MODEL_OPS_DEPTHWISE_H_
