#ifndef LAYERS_MODEL_OPS_UNARY_H_
#define LAYERS_MODEL_OPS_UNARY_H_

#include "layers/model/ops/declare.h"
#include "numerics/functions.h"

namespace sparse_matmul::schema {
struct Unary;
}  // namespace sparse_matmul::schema

namespace sparse_matmul::internal {

// output[i] = function(input[i]).
struct Unary {
  UnaryFunction function = UnaryFunction::kRelu;
  float alpha = 0;
  float beta = 0;
};

const Definition<Unary, schema::Unary>& DefinitionOf(const Unary& unary);

}  // namespace sparse_matmul::internal

#endif  // LAYERS_MODEL_OPS_UNARY_H_
