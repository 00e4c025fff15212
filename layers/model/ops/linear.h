#ifndef LAYERS_MODEL_OPS_LINEAR_H_
#define LAYERS_MODEL_OPS_LINEAR_H_

#include <vector>

#include "layers/model/graph/matrix.h"
#include "layers/model/ops/declare.h"

namespace sparse_matmul::schema {
struct Linear;
}  // namespace sparse_matmul::schema

namespace sparse_matmul::internal {

// output = matrix * input + bias. The one input and one output each hold
// `positions` vectors, end to end.
struct Linear {
  Matrix matrix;
  std::vector<float> bias;  // One for each row.
  int positions = 1;
};

const Definition<Linear, schema::Linear>& DefinitionOf(const Linear& linear);

}  // namespace sparse_matmul::internal

#endif  // LAYERS_MODEL_OPS_LINEAR_H_
