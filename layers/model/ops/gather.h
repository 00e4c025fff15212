#ifndef LAYERS_MODEL_OPS_GATHER_H_
#define LAYERS_MODEL_OPS_GATHER_H_

#include <cstdint>
#include <vector>

#include "layers/model/ops/declare.h"

namespace sparse_matmul::schema {
struct Gather;
}  // namespace sparse_matmul::schema

namespace sparse_matmul::internal {

// output[i] is element indices[i] of all the inputs laid end to end.
struct Gather {
  static constexpr int32_t kZero = -1;  // The index that gives 0.

  std::vector<int32_t> indices;
};

const Definition<Gather, schema::Gather>& DefinitionOf(const Gather& gather);

}  // namespace sparse_matmul::internal

#endif  // LAYERS_MODEL_OPS_GATHER_H_
