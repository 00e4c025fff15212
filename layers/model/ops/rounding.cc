#include "layers/model/ops/rounding.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "layers/model/run/input_scaler.h"

namespace sparse_matmul::internal {

void MakeRoundingTasks(TaskMaker& maker) {
  const Linear& reader = *maker.stage().rounds_for;
  maker.TakeAllColumns();
  maker.GiveToAll([scaler = InputScaler(reader.matrix, maker.kernels()),
                   cols = ptrdiff_t{reader.matrix.weights.cols},
                   positions = reader.positions, from = maker.Input(0).at,
                   to = maker.Allocate()](const Frame& frame) {
    constexpr int kAtOnce = 16;
    const ptrdiff_t floats = scaler.floats_when_shared();
    for (int column = 0; column < frame.columns; ++column) {
      for (int first = 0; first < positions; first += kAtOnce) {
        const int count = std::min(positions - first, kAtOnce);
        float* const vectors = frame.InColumn(to, column) + first * floats;
        float steps[kAtOnce];
        scaler.Scale(frame.InColumn(from, column) + first * cols, cols, count,
                     reinterpret_cast<uint8_t*>(vectors),
                     floats * sizeof(float), steps);
        for (int i = 0; i < count; ++i)
          vectors[(i + 1) * floats - 1] = steps[i];
      }
    }
  });
}

}  // namespace sparse_matmul::internal
