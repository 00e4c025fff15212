// Covers the non-zero weights of some rows with the tiles that run fastest.
// numerics/kernels/tiles.h defines the terms.

#ifndef LAYERS_TILING_H_
#define LAYERS_TILING_H_

#include <cstddef>
#include <vector>

#include "numerics/kernels/kernel_table.h"
#include "numerics/kernels/tiles.h"
#include "sparse_matmul/internal/block_csr.h"

namespace sparse_matmul::internal {

inline constexpr int kTallestTile = 64;

struct Lane {
  TileFormat format;
  int first_row;
  // Ascending. Tile t holds the weights whose column over the width is t.
  // A window is known by its first column.
  std::vector<int> tiles;
};

// The columns whose inputs a tile reads. One that would cross the right edge of
// the matrix is moved left.
Range ColumnsOfTile(const BlockCsr& matrix, TileFormat format, int tile);

// The least range that holds all the columns that `lanes` read.
Range ColumnsOfLanes(const BlockCsr& matrix, const std::vector<Lane>& lanes);

// The rows that `lane` covers.
Range RowsOfLane(const Lane& lane);

// What the choice of tiles knows of the ISA and the use.
struct TilingHints {
  size_t least_two_four_bytes = 0;  // As in KernelTable.
  bool windows = false;
  // A batch shuffles for each column, so it gains more from panels.
  bool for_batches = false;
  double panel_cost = 1;  // From `KernelTable::panel_costs`.
  bool wide_windows = false;
  bool wide_panels = false;  // As in KernelTable.
};

TilingHints TilingHintsFor(const KernelTable& kernels, ElementType type);

// Puts each of `rows`, even an empty one, in exactly one lane. It looks at the
// weights and not at the matrix's block shape, so dense regions get tall panels
// and scattered ones get small tiles. Takes time linear in the stored weights.
// `tallest` is a power of two that no lane's height passes. An int8 matrix
// needs at least four columns.
std::vector<Lane> TileRows(const BlockCsr& matrix, Range rows,
                           TilingHints hints, int tallest = kTallestTile);

// Moves tiles that read only `columns` out of `lanes` and into new lanes, until
// those would take `cycles` or there are no more. Cutting a lane in two costs
// an extra ending, so it starts with the lanes that yield the most. Windows
// stay where they are, since each depends on those before it.
std::vector<Lane> TakeTilesWithin(const BlockCsr& matrix, Range columns,
                                  double cycles, std::vector<Lane>& lanes);

// Takes whole strips off the end of `lanes`, up to half of their cost.
std::vector<Lane> TakeHalf(ElementType type, std::vector<Lane>& lanes);

// Cuts taller panels to the height of `tallest`. A kernel with room for the
// sums of only so many rows then reads each straight through.
std::vector<Lane> CutPanels(std::vector<Lane> lanes, TileFormat tallest);

// An estimate of the cycles that a lane takes, for comparing choices.
double Cost(const Lane& lane, ElementType type);

}  // namespace sparse_matmul::internal

#endif  // LAYERS_TILING_H_
