// Measures what a change to one layer does to the whole model's output.

#ifndef TOOLS_COMPRESS_SENSITIVITY_H_
#define TOOLS_COMPRESS_SENSITIVITY_H_

#include <optional>

#include "absl/status/statusor.h"
#include "layers/model/graph/graph.h"
#include "tools/compress/calibration.h"
#include "tools/compress/ranking.h"

namespace sparse_matmul::internal {

struct Sensitivity {
  int removed = 0;            // The blocks that the trial went without.
  double noise_per_loss = 0;  // See `Ranking::Loss`.
};

// Noise is relative, as in `Calibration::NoiseOf`. Threads may share a prober.
class Prober {
 public:
  // `graph` is the float32 model that `calibration` was made from. The other
  // layers run in fixed16, for speed, unless it is known to harm them.
  static absl::StatusOr<Prober> Create(const Graph& graph,
                                       const Calibration& calibration);

  // The noise that is added by this float32 layer in place of `node`, rounded
  // to `type` or else as the other layers are. It is positive and finite.
  absl::StatusOr<double> NoiseOf(
      int node, const Linear& layer,
      std::optional<ElementType> type = std::nullopt) const;

  // That of `node` while other layers are tried.
  ElementType TypeOf(int node) const;

  // Prunes one layer by `removed` blocks, or by more if those lose too little
  // to measure.
  absl::StatusOr<Sensitivity> Probe(const Ranking& ranking, int removed) const;

 private:
  Prober(Graph plain, const Calibration& calibration, double floor);

  Graph plain_;
  const Calibration* calibration_;
  double floor_;  // The noise of `plain_`.
};

}  // namespace sparse_matmul::internal

#endif  // TOOLS_COMPRESS_SENSITIVITY_H_
