// What an operation's header needs to name its Definition, which few of its
// readers use.

#ifndef LAYERS_MODEL_OPS_DECLARE_H_
#define LAYERS_MODEL_OPS_DECLARE_H_

namespace sparse_matmul::internal {

template <typename Op, typename Table>
class Definition;

}  // namespace sparse_matmul::internal

#endif  // LAYERS_MODEL_OPS_DECLARE_H_
