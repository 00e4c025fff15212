#ifndef LAYERS_MODEL_OPS_SELECT_H_
#define LAYERS_MODEL_OPS_SELECT_H_

#include "layers/model/ops/declare.h"

namespace sparse_matmul::schema {
struct Select;
}  // namespace sparse_matmul::schema

namespace sparse_matmul::internal {

// Picks from each of several equal runs of the first input, by the indices in
// the second. An index is rounded down, and one outside its run gives NaN.
struct Select {};

const Definition<Select, schema::Select>& DefinitionOf(const Select& select);

}  // namespace sparse_matmul::internal

#endif  // LAYERS_MODEL_OPS_SELECT_H_
