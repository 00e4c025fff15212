#ifndef LAYERS_MODEL_OPS_BINARY_H_
#define LAYERS_MODEL_OPS_BINARY_H_

#include "layers/model/ops/declare.h"
#include "numerics/functions.h"

namespace sparse_matmul::schema {
struct Binary;
}  // namespace sparse_matmul::schema

namespace sparse_matmul::internal {

// output[i] = function(a[i], b[i]). Either input may instead be one number.
struct Binary {
  BinaryFunction function = BinaryFunction::kAdd;
};

const Definition<Binary, schema::Binary>& DefinitionOf(const Binary& binary);

}  // namespace sparse_matmul::internal

#endif  // LAYERS_MODEL_OPS_BINARY_H_
