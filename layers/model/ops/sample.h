#ifndef LAYERS_MODEL_OPS_SAMPLE_H_
#define LAYERS_MODEL_OPS_SAMPLE_H_

#include "layers/model/ops/declare.h"

namespace sparse_matmul::schema {
struct Sample;
}  // namespace sparse_matmul::schema

namespace sparse_matmul::internal {

// Draws from the softmax of each of several equal runs of logits. The second
// input has a uniform random number in [0, 1) for each run. The output is the
// index, within its run, of the first logit at which the cumulative probability
// reaches that number.
struct Sample {};

const Definition<Sample, schema::Sample>& DefinitionOf(const Sample& sample);

}  // namespace sparse_matmul::internal

#endif  // LAYERS_MODEL_OPS_SAMPLE_H_
