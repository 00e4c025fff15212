// Gives each matrix of a float32 graph its block shape, sparsity and type.

#ifndef TOOLS_COMPRESS_COMPRESS_H_
#define TOOLS_COMPRESS_COMPRESS_H_

#include <optional>
#include <vector>

#include "absl/status/statusor.h"
#include "layers/model/graph.h"
#include "sparse_matmul/internal/block_csr.h"
#include "sparse_matmul/internal/number_format.h"

namespace sparse_matmul::internal {

struct CompressOptions {
  ElementType type = ElementType::kFixed16;  // Any but kFixed32.

  // In [0, 1): the share of each matrix's blocks to leave out, counting those
  // that are zero already. At zero, nothing but zeros is lost.
  //
  // In a model of several matrices, each keeps at least as many blocks as lie
  // along its longer side. With fewer, some of its inputs or outputs must be
  // cut off. So a matrix one block high or wide, which costs little time but
  // which the whole signal crosses, is not pruned at all.
  double sparsity = 0;

  // One of kBlockShapes. By default it is the shape of a matrix's own zeros, or
  // 4x4 when pruning one whose zeros have no structure.
  std::optional<BlockShape> block;

  // Keeps the diagonal of each gate of a recurrent matrix, or of a model's only
  // matrix, out of the blocks and so safe from pruning. Without this, only a
  // diagonal that already lies outside a matrix's blocks is kept.
  bool keep_diagonal = false;
};

// What compression cost one matrix, as SNRs in dB: see snr.h.
struct Distortion {
  double pruning_db = 0;   // The original against the pruned weights.
  double rounding_db = 0;  // Those against the stored ones.
  double total_db = 0;     // The original against the stored ones.
  bool spared = false;     // It keeps more blocks than `sparsity` asks for.
};

struct CompressedModel {
  Graph graph;
  std::vector<Distortion> distortions;  // One for each matrix, in order.
};

// `graph` is valid and float32. No matrix is over kMaxDenseWeights, or has a
// separate diagonal yet.
absl::StatusOr<CompressedModel> Compress(Graph graph,
                                         const CompressOptions& options);

}  // namespace sparse_matmul::internal

#endif  // TOOLS_COMPRESS_COMPRESS_H_
