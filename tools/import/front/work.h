// Bounds on the time and memory that a small file can ask for.

#ifndef TOOLS_IMPORT_FRONT_WORK_H_
#define TOOLS_IMPORT_FRONT_WORK_H_

#include <cstdint>
#include <vector>

#include "absl/status/status.h"
#include "tools/import/front/emitter.h"
#include "tools/import/front/tensor.h"

namespace sparse_matmul::internal::importer {

// What one evaluation of a graph does. A loop's body counts at every turn.
struct Work {
  int64_t elements = 0;  // In the nodes' outputs, unless they are shared.
  int64_t reads = 0;     // Elements in the nodes' inputs.
  int64_t visits = 0;    // One for a graph, and two for a node.
};

// The elements that a node made for these outputs, and did not pass on.
int64_t CountNewElements(const std::vector<Tensor>& outputs);

// A ResourceExhausted error if `work` is more than a file may ask for, whose
// tensors hold `stored_elements`.
absl::Status CheckWork(const Work& work, int64_t stored_elements);

// Counts a visit that made `elements`. Then checks `work` likewise, and the
// limits of `emitter`.
absl::Status CountVisit(int64_t elements, int64_t stored_elements,
                        const Emitter& emitter, Work& work);

}  // namespace sparse_matmul::internal::importer

#endif  // TOOLS_IMPORT_FRONT_WORK_H_
