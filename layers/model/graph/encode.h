// Converts weights between float32 and the type in which they are stored.

#ifndef LAYERS_MODEL_GRAPH_ENCODE_H_
#define LAYERS_MODEL_GRAPH_ENCODE_H_

#include <cstddef>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "layers/model/graph/graph.h"
#include "sparse_matmul/internal/block_csr.h"
#include "sparse_matmul/internal/number_format.h"

namespace sparse_matmul::internal {

// Rounds finite float32 `weights` to `type`, keeping their blocks. A weight
// that `type` cannot hold is an error, which gives its position. Only fixed16
// heeds `input`. Weights that are quantised already keep their integers, if
// those fit.
absl::StatusOr<Matrix> Encode(const BlockCsr& weights, ElementType type,
                              InputType input = InputType::kAsWeights);

// The same for a whole layer, whose bias and diagonal stay float32. An error
// gives its `name`.
absl::StatusOr<Linear> Round(const std::string& name, const Linear& layer,
                             ElementType type,
                             InputType input = InputType::kAsWeights);

// The real numbers that one row of `matrix` stands for, zeros included.
std::vector<double> DecodeRow(const Matrix& matrix, int row);

// The bias that goes with that row, for inputs that keep their offsets.
double DecodeBias(const Linear& layer, int row);

// The ways to round one value that are looked at for sharing.
inline constexpr size_t kMostRoundings = 8;

// Gives the products that read one value the lowest of their input limits, so
// that a step rounds it once. None loses more than a bit of its input.
void ShareInputLimits(Graph& graph);

}  // namespace sparse_matmul::internal

#endif  // LAYERS_MODEL_GRAPH_ENCODE_H_
