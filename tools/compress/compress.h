// Gives each matrix of a float32 graph its block shape, sparsity and type.

#ifndef TOOLS_COMPRESS_COMPRESS_H_
#define TOOLS_COMPRESS_COMPRESS_H_

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "layers/model/graph/graph.h"
#include "layers/model/precision/trial.h"
#include "tools/compress/clips.h"
#include "tools/compress/options.h"
#include "tools/compress/progress.h"

namespace sparse_matmul::internal {

// What compression cost one matrix, as SNRs in dB. With calibration they are of
// its outputs on the held-out steps, and otherwise of its weights.
struct Distortion {
  double pruning_db = 0;   // The original against the pruned weights.
  double rounding_db = 0;  // Those against the stored ones.
  double total_db = 0;     // The original against the stored ones.
  bool spared = false;     // It keeps more blocks than `sparsity` asks for.
};

// How the model's worst output did on the calibration steps that were held out.
struct Verdict {
  double snr_db = 0;
  int64_t steps = 0;
  bool scarce = false;        // See `Calibration::IsScarce`.
  bool by_magnitude = false;  // That did better than pruning by saliency.
  std::optional<IsaKind> isa =
      std::nullopt;  // That a minimum SNR was fastest on.
};

struct CompressedModel {
  Graph graph;
  std::vector<Distortion> distortions;  // One for each matrix, in order.
  std::vector<std::string> reasons;     // Likewise, for its type.
  std::optional<Verdict> verdict;       // With calibration.
  // Where `auto` rounded any matrix, the worst that this did in its trial.
  std::optional<Finding> rounding;
  // Whether options or the source, and not only `auto`, may have cost
  // precision.
  bool lossy_as_asked = false;
};

// `graph` is valid and float32. No matrix is over kMaxDenseWeights, or has a
// separate diagonal yet. `options` has no minimum SNR.
absl::StatusOr<CompressedModel> Compress(const Graph& graph,
                                         const CompressOptions& options);

// The same for any `options`, with finite inputs to
// calibrate on. The result does not depend on the CPU or its number of cores,
// but for the default of `options.isa`.
absl::StatusOr<CompressedModel> Compress(const Graph& graph,
                                         const CompressOptions& options,
                                         Clips clips, const ProgressSink& sink);

}  // namespace sparse_matmul::internal

#endif  // TOOLS_COMPRESS_COMPRESS_H_
