#ifndef LAYERS_MODEL_OPS_REDUCE_H_
#define LAYERS_MODEL_OPS_REDUCE_H_

#include "layers/model/ops/declare.h"
#include "numerics/functions.h"

namespace sparse_matmul::schema {
struct Reduce;
}  // namespace sparse_matmul::schema

namespace sparse_matmul::internal {

// Cuts the input into as many equal runs as the output has values, and reduces
// each.
struct Reduce {
  Reduction function = Reduction::kSum;
};

const Definition<Reduce, schema::Reduce>& DefinitionOf(const Reduce& reduce);

}  // namespace sparse_matmul::internal

#endif  // LAYERS_MODEL_OPS_REDUCE_H_
