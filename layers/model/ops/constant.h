#ifndef LAYERS_MODEL_OPS_CONSTANT_H_
#define LAYERS_MODEL_OPS_CONSTANT_H_

#include <vector>

#include "layers/model/ops/declare.h"

namespace sparse_matmul::schema {
struct Constant;
}  // namespace sparse_matmul::schema

namespace sparse_matmul::internal {

// No inputs, and one output that is the same at every step. It alone may hold
// numbers that are not finite, as a mask does.
struct Constant {
  std::vector<float> values;
};

const Definition<Constant, schema::Constant>& DefinitionOf(
    const Constant& constant);

}  // namespace sparse_matmul::internal

#endif  // LAYERS_MODEL_OPS_CONSTANT_H_
