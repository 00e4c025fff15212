// What each way of compressing starts from, and what it decides.

#ifndef TOOLS_COMPRESS_CHOICE_H_
#define TOOLS_COMPRESS_CHOICE_H_

#include <vector>

#include "absl/status/statusor.h"
#include "layers/model/graph/graph.h"
#include "tools/compress/options.h"

namespace sparse_matmul::internal {

// What becomes of one matrix.
struct Choice {
  Linear layer;  // Pruned, and still float32.
  AskedType type;
  bool spared = false;  // It keeps more blocks than `sparsity` asks for.
};

// Each matrix of a float32 graph, in order, with all its weights. They are in
// the blocks that pruning would choose among, and of the type that is asked
// for.
std::vector<Choice> Unpruned(const Graph& graph,
                             const CompressOptions& options);

// `graph` with its matrices replaced, and rounded to their types. Those whose
// type is still to be chosen stay float32.
absl::StatusOr<Graph> Apply(const Graph& graph,
                            const std::vector<Choice>& choices);

}  // namespace sparse_matmul::internal

#endif  // TOOLS_COMPRESS_CHOICE_H_
