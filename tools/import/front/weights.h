// A layer's matrix, as a reader gives it.

#ifndef TOOLS_IMPORT_FRONT_WEIGHTS_H_
#define TOOLS_IMPORT_FRONT_WEIGHTS_H_

#include <cstdint>
#include <vector>

namespace sparse_matmul::internal::importer {

// A block-diagonal matrix and a bias.
struct Weights {
  int64_t groups = 1;
  int64_t rows = 0;  // Of one group. No size is zero.
  int64_t cols = 0;
  std::vector<float> values;  // [groups, rows, cols]
  std::vector<float> bias;    // [groups, rows], or empty for zeros.
};

}  // namespace sparse_matmul::internal::importer

#endif  // TOOLS_IMPORT_FRONT_WEIGHTS_H_
