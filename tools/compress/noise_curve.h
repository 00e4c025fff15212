// Predicts the whole model's noise from the number of blocks that one layer
// loses, by a few trials around the noise that is allowed.

#ifndef TOOLS_COMPRESS_NOISE_CURVE_H_
#define TOOLS_COMPRESS_NOISE_CURVE_H_

#include <map>
#include <vector>

#include "absl/status/statusor.h"
#include "tools/compress/ranking.h"
#include "tools/compress/sensitivity.h"

namespace sparse_matmul::internal {

class NoiseCurve {
 public:
  // `ranking` must outlive the curve.
  static absl::StatusOr<NoiseCurve> Measure(const Ranking& ranking,
                                            const Prober& prober,
                                            double allowed);

  double Predict(int removed) const;

  // The numbers of blocks that are worth considering, in rising order.
  std::vector<int> Levels() const;

 private:
  NoiseCurve(const Ranking& ranking, double allowed)
      : ranking_(&ranking), allowed_(allowed) {}

  // Where another trial would tell something new, or zero.
  int NextTrial() const;

  const Ranking* ranking_;
  double allowed_;
  std::map<int, double> sensitivities_;  // By the blocks removed in each trial.
};

}  // namespace sparse_matmul::internal

#endif  // TOOLS_COMPRESS_NOISE_CURVE_H_
