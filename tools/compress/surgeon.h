// Block pruning by second-order saliency, after Hassibi and Stork's optimal
// brain surgeon.
//
// Changing a row of weights by d costs d' H d, where H is the covariance of the
// inputs. So a block is cheap to remove if the row's other weights can stand in
// for it, however large it is.

#ifndef TOOLS_COMPRESS_SURGEON_H_
#define TOOLS_COMPRESS_SURGEON_H_

#include <vector>

#include "absl/status/statusor.h"
#include "layers/model/ops/operations.h"
#include "tools/compress/moments.h"
#include "tools/compress/progress.h"

namespace sparse_matmul::internal {

// Matrices are float32. A separate diagonal is left as it is.
class Surgeon {
 public:
  // Data never show all that a layer will meet. `damping`, which is positive,
  // adds uncorrelated inputs of that relative power, and so holds weights
  // nearer to where they were.
  Surgeon(const Moments& inputs, double damping);

  // For each stored block, what removing it costs once all cheaper blocks are
  // gone. Advances `progress` by the matrix's rows times its columns.
  absl::StatusOr<std::vector<double>> Rank(const BlockCsr& weights,
                                           Progress& progress) const;

  // The layer with only the `kept` blocks, and with those and its bias solved
  // for the least cost.
  absl::StatusOr<Linear> Remove(const Linear& layer,
                                const std::vector<bool>& kept) const;

  // The same for the two weights of every four that cost least to lose. Takes
  // 4x4 blocks, gives kTwoFour ones, and advances `progress` by their number.
  absl::StatusOr<Linear> KeepTwoFour(const Linear& layer,
                                     Progress& progress) const;

 private:
  // The cost of changing the weights of one segment of the inputs.
  struct Curvature {
    Range cols;
    std::vector<double> hessian;
    std::vector<double> bias_shifts;  // What suits a unit rise in each weight.
  };

  std::vector<Curvature> curvatures_;
};

}  // namespace sparse_matmul::internal

#endif  // TOOLS_COMPRESS_SURGEON_H_
