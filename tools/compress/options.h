// What a user asks of compression.

#ifndef TOOLS_COMPRESS_OPTIONS_H_
#define TOOLS_COMPRESS_OPTIONS_H_

#include <map>
#include <optional>
#include <string>

#include "layers/model/precision/cost.h"
#include "sparse_matmul/internal/block_csr.h"
#include "sparse_matmul/internal/number_format.h"

namespace sparse_matmul::internal {

// Any but kFixed32. None is `auto`.
using AskedType = std::optional<ElementType>;

struct CompressOptions {
  // With `min_snr_db`, `auto` leaves the types to that search.
  AskedType type;
  // In its place, for the matrices of these names.
  std::map<std::string, AskedType> layer_types;

  // In [0, 1): the share of blocks to leave out, counting those that are zero
  // already. At zero, nothing but zeros is lost.
  //
  // With calibration it is a share of the whole model's blocks, and otherwise
  // of each matrix's. Then, in a model of several matrices, each keeps at least
  // as many blocks as lie along its longer side. With fewer, some of its inputs
  // or outputs must be cut off. So a matrix one block high or wide, which costs
  // little time but which the whole signal crosses, is not pruned at all.
  double sparsity = 0;

  // In place of `sparsity`, asks for the fastest model whose outputs have this
  // SNR. It needs calibration.
  std::optional<double> min_snr_db;

  // One of kBlockShapes. By default it is the shape of a matrix's own zeros, or
  // 4x4 when pruning one whose zeros have no structure, or for `min_snr_db` to
  // choose. kTwoFour prunes by itself, with a `sparsity` of 0 or 0.5.
  std::optional<BlockShape> block;

  // Keeps the diagonal of each gate of a recurrent matrix, or of a model's only
  // matrix, out of the blocks and so safe from pruning. Without this, only a
  // diagonal that already lies outside a matrix's blocks is kept.
  bool keep_diagonal = false;

  // The kind of CPU that `min_snr_db` is to be fastest on. By default it is
  // this one's.
  std::optional<IsaKind> isa;

  AskedType TypeOf(const std::string& layer) const {
    const auto found = layer_types.find(layer);
    return found != layer_types.end() ? found->second : type;
  }
  bool two_four() const { return block == kTwoFour; }
  // Whether a set share of the weights is to go.
  bool prunes() const {
    return !min_snr_db.has_value() && (sparsity > 0 || two_four());
  }
};

}  // namespace sparse_matmul::internal

#endif  // TOOLS_COMPRESS_OPTIONS_H_
