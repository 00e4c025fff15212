// Seeded masks, weights and inputs.

#ifndef TESTS_SUPPORT_GENERATORS_H_
#define TESTS_SUPPORT_GENERATORS_H_

#include <cstddef>
#include <functional>
#include <random>
#include <vector>

#include "tests/support/formats.h"
#include "tests/support/oracle.h"

namespace csrblocksparse::test {

// Gives the same numbers with every standard library, so a seed names a case.
class Random {
 public:
  explicit Random(unsigned seed = 1) : engine_(seed) {}

  // Both ends are included.
  int Between(int low, int high) {
    return low + static_cast<int>(engine_() % (high - low + 1));
  }

  // In [0, 1).
  double Fraction() { return static_cast<double>(engine_()) * 0x1p-32; }

  bool Chance(double probability) { return Fraction() < probability; }

  template <typename T, size_t kSize>
  const T& OneOf(const T (&choices)[kSize]) {
    return choices[engine_() % kSize];
  }

 private:
  std::mt19937 engine_;
};

struct Block {
  int height = 1;
  int width = 1;
};

inline constexpr Block kBlocks[] = {{1, 1}, {1, 4}, {4, 4}, {8, 4}, {16, 1}};

Mask MaskWhere(int rows, int cols,
               const std::function<bool(int row, int col)>& keep);

Mask FullMask(int rows, int cols);

// Keeps each block with probability `density`.
Mask BlockMask(int rows, int cols, Block block, double density, Random& random);

// Squares of `size` down the diagonal, which starts again at the right edge.
Mask BlockDiagonalMask(int rows, int cols, int size);

// One of the above, or another pattern that pruned models have.
Mask AnyMask(int rows, int cols, Random& random);

// Uniform in [-limit, limit], and rounded to `format`.
std::vector<double> RandomValues(size_t count, Format format, Random& random,
                                 double limit = 1);

// Weights and bias are uniform in [-1, 1], the dropped weights too.
DenseLayer RandomLayer(Mask mask, const LayerFormats& formats, Random& random);

// `workers + 1` points that rise from 0 to `end`, and may repeat.
std::vector<int> RandomSplitPoints(int workers, int end, Random& random);

}  // namespace csrblocksparse::test

#endif  // TESTS_SUPPORT_GENERATORS_H_
