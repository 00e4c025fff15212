// What a float32 model does on its user's data.
//
// Some steps are held out. Weights are fitted to the rest, and judged on these.

#ifndef TOOLS_COMPRESS_CALIBRATION_H_
#define TOOLS_COMPRESS_CALIBRATION_H_

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "layers/model/graph/graph.h"
#include "sparse_matmul/model.h"
#include "tools/compress/clips.h"
#include "tools/compress/moments.h"
#include "tools/compress/progress.h"
#include "tools/compress/varied_trial.h"

namespace sparse_matmul::internal {

inline constexpr int kMinCalibrationSteps = 16;

// A variation may have this many times the noise that was asked for, which is
// 2 dB. Real recordings scatter about the variations, and are promised 5 dB.
inline constexpr double kVariedLeeway = 1.6;

// The energy of an output's error over that of the original's output, for the
// output where that is greatest. It is infinite if the model's is not finite.
struct Noise {
  double held_out = 0;
  // The held-out steps may miss the moments at which a model is frail, such as
  // a detector's few changes of mind. This is on them or on all the steps,
  // whichever is worse. Choices go by it.
  double worst = 0;
  // What other data of the same kind may give. The more the held-out steps and
  // the rest disagree, the further it lies above `worst`.
  double bound = 0;
  // On the worst of the variations that were fitted to, over kVariedLeeway.
  double varied = 0;

  double greatest() const { return std::max(worst, varied); }
};

class Calibration {
 public:
  // The inputs of one matrix.
  struct Layer {
    int node;
    Moments fit;
    Moments held_out;
  };

  // The inputs of `clips` must outlive the result.
  static absl::StatusOr<Calibration> Collect(const Graph& graph, Clips clips,
                                             Progress& progress);

  // Adds variations of the fitted steps to what weights are fitted to, and to
  // what `NoiseOf` runs. Each of their steps counts `weight` times. `graph` is
  // the one that was collected from.
  absl::Status Vary(const Graph& graph, int weight, Progress& progress);

  // One for each matrix, in order.
  const std::vector<Layer>& layers() const { return layers_; }

  // Runs another version of the model.
  absl::StatusOr<Noise> NoiseOf(const Graph& approximate) const;

  // Makes longer variations, of all the steps, that nothing is fitted to.
  absl::Status SetExam(const Graph& graph, Progress& progress);

  // Runs it on those. See `VariedTrial::Worst`.
  absl::StatusOr<Finding> Examine(const Graph& approximate,
                                  double enough) const;

  // The same on quiet ones that are as long as the data.
  absl::StatusOr<Finding> ExamineAtLength(const Graph& approximate,
                                          double enough) const;

  int64_t held_out_steps() const;

  // Whether some matrix has more inputs than there are vectors to fit it to.
  bool IsScarce() const { return scarce_; }

  // Fails, saying how many steps it takes, if there are too few for an SNR on
  // them to say much about other data.
  absl::Status CheckEnoughForSnr() const;

 private:
  // Consecutive steps of one clip, that are all held out, or none of which is.
  struct Chunk {
    int64_t first;
    int steps;
    bool held_out;
    bool starts_clip;
  };

  struct Energy {
    double fit = 0;
    double held_out = 0;
  };

  Calibration(const Graph& graph, Clips clips);

  absl::Status Observe(const Graph& graph, Progress& progress);
  // Adds to the moments that weights are fitted to.
  absl::Status Learn(const Graph& graph, const std::vector<Signal>& signals,
                     int weight, Progress& progress);
  // Where each layer's inputs start among the probed model's outputs, and where
  // the last end.
  std::vector<size_t> ProbeOffsets(const Graph& graph) const;
  // Adds to each output's energy the squares of `value(i)`, for the places that
  // it has in `expected_` during `chunk`.
  template <typename Function>
  void AddEnergies(const Chunk& chunk, Function value,
                   std::vector<Energy>& energies) const;
  absl::Span<const float> InputsOf(const Chunk& chunk) const;
  std::vector<double> OutputPowers() const;  // The energy of each in a step.

  absl::Span<const float> inputs_;
  int64_t steps_;
  int64_t longest_chunk_ = 1;
  std::vector<Chunk> chunks_;
  std::vector<Layer> layers_;
  std::vector<PortInfo> outputs_;
  std::vector<float> expected_;
  std::vector<Energy> energies_;  // Of those, by output.
  bool scarce_ = false;
  VariedTrial fitted_variations_;
  VariedTrial fresh_variations_;
  VariedTrial long_variations_;
};

}  // namespace sparse_matmul::internal

#endif  // TOOLS_COMPRESS_CALIBRATION_H_
