// Works out which peers a worker must wait for before it reads shared memory.

#ifndef LAYERS_MODEL_PLAN_HANDOFFS_H_
#define LAYERS_MODEL_PLAN_HANDOFFS_H_

#include <cstddef>
#include <map>
#include <utility>
#include <vector>

#include "layers/model/plan/sharing.h"
#include "layers/model/run/task.h"

namespace sparse_matmul::internal {

// Follows a schedule as it is written. All workers publish at the same points
// in it, and one that waits for a peer sees all that the peer has published.
class Handoffs {
 public:
  // What a worker cannot read yet.
  struct Missing {
    std::vector<int> peers;     // Ascending.
    std::vector<Placed> parts;  // Worth fetching once they have arrived.
    bool unpublished = false;
  };

  // Records that the workers have written their parts of `buffer`, or of each
  // of the vectors that it holds end to end. `sharing` must outlive this.
  void Write(Placed buffer, const Sharing& sharing);

  void Publish() { ++epoch_; }

  Missing Find(int worker, const std::vector<Placed>& reads) const;

  // Records that `worker` has waited for `peers`.
  void Wait(int worker, const std::vector<int>& peers);

 private:
  struct Buffer {
    int size;
    const Sharing* sharing;
    int epoch;  // The one that publishes it.
  };

  int Seen(int worker, int peer) const;

  int epoch_ = 0;
  std::map<size_t, Buffer> buffers_;         // By offset.
  std::map<std::pair<int, int>, int> seen_;  // By worker and peer: an epoch.
};

}  // namespace sparse_matmul::internal

#endif  // LAYERS_MODEL_PLAN_HANDOFFS_H_
