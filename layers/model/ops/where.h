#ifndef LAYERS_MODEL_OPS_WHERE_H_
#define LAYERS_MODEL_OPS_WHERE_H_

#include "layers/model/ops/declare.h"

namespace sparse_matmul::schema {
struct Where;
}  // namespace sparse_matmul::schema

namespace sparse_matmul::internal {

// output[i] = condition[i] > 0 ? yes[i] : no[i], with the inputs in that order.
// The side that is not chosen has no effect, even if it is NaN. Any two of the
// inputs may instead be one number.
struct Where {};

const Definition<Where, schema::Where>& DefinitionOf(const Where& where);

}  // namespace sparse_matmul::internal

#endif  // LAYERS_MODEL_OPS_WHERE_H_
