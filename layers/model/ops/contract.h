#ifndef LAYERS_MODEL_OPS_CONTRACT_H_
#define LAYERS_MODEL_OPS_CONTRACT_H_

#include "layers/model/ops/declare.h"

namespace sparse_matmul::schema {
struct Contract;
}  // namespace sparse_matmul::schema

namespace sparse_matmul::internal {

// Multiplies each of some matrices in the first input, of `rows` by `depth`, by
// its match in the second, of `depth` by `cols`. All are row-major, and a sum
// is added from its first term to its last.
struct Contract {
  int rows = 1;
  int depth = 1;
  int cols = 1;
};

const Definition<Contract, schema::Contract>& DefinitionOf(
    const Contract& contract);

}  // namespace sparse_matmul::internal

#endif  // LAYERS_MODEL_OPS_CONTRACT_H_
