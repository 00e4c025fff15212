#include "layers/model/ops/history.h"

#include "layers/model/run/rings.h"

namespace sparse_matmul::internal {

void MakeHistoryTasks(TaskMaker& maker) {
  maker.TakeAllColumns();
  maker.GiveToAll([copy = maker.kernels().copy, ring = maker.stage().ring,
                   from = maker.Input(0),
                   head = maker.Output(0)](const Frame& frame) {
    // Most frames are computed straight into their ring.
    if (!(from.at == head.at))
      copy(frame.Rows(from), frame.ExtentOf(head), frame[head.at]);
    frame.rings->Mirror(ring, frame.first, frame.columns);
  });
}

}  // namespace sparse_matmul::internal
