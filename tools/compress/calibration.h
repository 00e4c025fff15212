// What a float32 model does on its user's data.
//
// Some steps are held out. Weights are fitted to the rest, and judged on these.

#ifndef TOOLS_COMPRESS_CALIBRATION_H_
#define TOOLS_COMPRESS_CALIBRATION_H_

#include <algorithm>
#include <cstdint>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "layers/model/graph.h"
#include "tools/compress/moments.h"
#include "tools/compress/progress.h"

namespace sparse_matmul::internal {

inline constexpr int kMinCalibrationSteps = 16;

// The energy of a model's error over that of the original's output. It is
// infinite if the model's is not finite.
struct Noise {
  double held_out = 0;
  double overall = 0;  // On all the steps.

  // The held-out steps may miss the moments at which a model is frail, such as
  // a detector's few changes of mind. Choices go by this.
  double worst() const { return std::max(held_out, overall); }
};

class Calibration {
 public:
  // The inputs of one matrix.
  struct Layer {
    int node;
    Moments fit;
    Moments held_out;
  };

  // `inputs` are those of consecutive steps, and must outlive the result.
  static absl::StatusOr<Calibration> Collect(const Graph& graph,
                                             absl::Span<const float> inputs,
                                             Progress& progress);

  // One for each matrix, in order.
  const std::vector<Layer>& layers() const { return layers_; }

  // Runs another version of the model.
  absl::StatusOr<Noise> NoiseOf(const Graph& approximate) const;

  int64_t held_out_steps() const;

  // Whether some matrix has more inputs than there are vectors to fit it to.
  bool IsScarce() const;

 private:
  // Consecutive steps that are all held out, or none of which is.
  struct Chunk {
    int64_t first;
    int steps;
    bool held_out;
  };

  Calibration(const Graph& graph, absl::Span<const float> inputs);

  absl::Status Observe(const Graph& graph, Progress& progress);
  absl::Span<const float> InputsOf(const Chunk& chunk) const;

  absl::Span<const float> inputs_;
  int64_t steps_;
  std::vector<Chunk> chunks_;
  std::vector<Layer> layers_;
  std::vector<float> expected_;  // The outputs.
  double energy_ = 0;            // Theirs.
  double held_out_energy_ = 0;
};

}  // namespace sparse_matmul::internal

#endif  // TOOLS_COMPRESS_CALIBRATION_H_
