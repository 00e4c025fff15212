// Draws which weights of a matrix are stored, and which worker takes each row.
// The colours suit both a light and a dark page.

#ifndef TOOLS_CLI_HTML_MASK_H_
#define TOOLS_CLI_HTML_MASK_H_

#include "layers/model/ops/operations.h"
#include "sparse_matmul/internal/block_csr.h"
#include "tools/cli/html/picture.h"
#include "tools/cli/html/row_split.h"

namespace sparse_matmul::internal {

inline constexpr Colour kDiagonalColour = {0xf9, 0x73, 0x16};

// Of a pixel whose weights have this share stored. Only none is clear, and only
// all is opaque. In between, opacity follows the square root, so that a very
// sparse matrix still shows.
Colour ShadeOf(double density);

// After eight workers, the colours repeat.
Colour ColourOfWorker(int worker);

// The weights that a pixel must cover for `matrix` to fit in `width` by
// `height` pixels. Each side is one weight or a whole number of blocks.
BlockShape PixelToFit(const BlockCsr& matrix, int width, int height);

// Shades each pixel, as `PixelToFit` gives them, unless it holds a non-zero
// weight of the diagonal. The work is in proportion to the stored weights.
Picture DrawMask(const Matrix& matrix, BlockShape pixel);

// One column of pixels, for the rows of such a mask.
Picture DrawOwners(const RowSplit& split, int rows, BlockShape pixel);

}  // namespace sparse_matmul::internal

#endif  // TOOLS_CLI_HTML_MASK_H_
